#include "verbena/firmware/nic/tcp_engine.hpp"

namespace verbena::firmware {

namespace offload = regs::offload;

OffloadStatus TcpEngine::command(Operation operation) {
  hal_.write(offload::Command{raw(operation)});
  return OffloadStatus{hal_.read<offload::Status>().code};
}

OffloadStatus TcpEngine::command(Operation operation, std::uint32_t argument) {
  hal_.write(offload::Argument{argument});
  return command(operation);
}

bool TcpEngine::select(std::uint32_t tid) {
  hal_.write(offload::Tid{static_cast<std::uint16_t>(tid)});
  return tid < wire::cpl::kTids && command(Operation::kCheck) == OffloadStatus::kNone;
}

OffloadStatus TcpEngine::claim(const FourTuple& tuple) {
  hal_.write(offload::LocalAddress{raw(tuple.local_address)});
  hal_.write(offload::PeerAddress{raw(tuple.peer_address)});
  hal_.write(offload::Ports{raw(tuple.local_port), raw(tuple.peer_port)});
  return command(Operation::kClaim);
}

regs::tcb::Words TcpEngine::read_tcb() {
  std::array<std::uint8_t, sizeof(regs::tcb::Words)> bytes{};
  hal_.read_bytes(offload::Tcb::kPlace.address(), bytes);
  return std::bit_cast<regs::tcb::Words>(bytes);
}

void TcpEngine::update(const regs::tcb::Update& update) {
  hal_.write(offload::MaskLow{static_cast<std::uint32_t>(update.mask)});
  hal_.write(offload::MaskHigh{static_cast<std::uint32_t>(update.mask >> 32)});
  hal_.write(offload::ValueLow{static_cast<std::uint32_t>(update.value)});
  hal_.write(offload::ValueHigh{static_cast<std::uint32_t>(update.value >> 32)});
  hal_.write(offload::Update{static_cast<std::uint8_t>(update.word)});
}

void TcpEngine::update(const TcbChanges& changes) {
  for (unsigned word = 0; word < regs::tcb::kWords; word += 2) {
    if (const regs::tcb::Update pair = changes.at(word); pair.mask != 0) {
      update(pair);
    }
  }
}

void TcpEngine::finish(wire::ConstBytes reply, bool refused) {
  if (!reply.empty()) {
    hal_.write_bytes(offload::Reply::kPlace.address(), reply);
  }
  hal_.write(offload::Finish{static_cast<std::uint8_t>(reply.size()), refused});
}

std::array<std::uint8_t, wire::cpl::open_rpl::kBytes> open_reply(wire::cpl::Opcode opcode,
                                                                 std::uint32_t host_id,
                                                                 const FourTuple& tuple,
                                                                 OffloadStatus status) {
  using namespace wire::cpl::open_rpl;
  auto message = response<kBytes>(opcode, host_id);
  kTuple.set(message, tuple);
  kAtid.set(message, host_id);
  kStatus.set(message, status);
  return message;
}

std::array<std::uint8_t, wire::cpl::abort_rss::kBytes> abort_notice(wire::cpl::Opcode opcode,
                                                                    std::uint32_t tid,
                                                                    OffloadStatus status) {
  auto message = response<wire::cpl::abort_rss::kBytes>(opcode, tid);
  wire::cpl::abort_rss::kStatus.set(message, status);
  return message;
}

}  // namespace verbena::firmware
