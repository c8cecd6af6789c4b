#include "verbena/rtl_models/nic/tcp/card/firmware_window.hpp"

#include <utility>

namespace verbena::offload {

namespace window = regs::offload;
using window::Operation;

void FirmwareWindow::raise(Event event) {
  event.place = host_.reserve();
  events_.push_back(event);
  advance();
}

void FirmwareWindow::advance() {
  if (!has_work() && !events_.empty()) {
    current_ = events_.front();
    events_.pop_front();
  } else if (!has_work() && host_.is_stalled()) {
    current_ = {.kind = Kind::kRequest};
  }
  changed_();
}

void FirmwareWindow::reset() {
  events_.clear();
  current_ = {};
  registers_ = {};
  changed_();
}

bool FirmwareWindow::read_registers(std::uint32_t offset, wire::Bytes data) const {
  return decode_read(registers_, *this, offset, data);
}

bool FirmwareWindow::write_registers(std::uint32_t offset, wire::ConstBytes data) {
  return decode_write(registers_, *this, offset, data);
}

window::Inbox FirmwareWindow::read(window::Inbox /*tag*/) const {
  const std::size_t number = current_.kind == Kind::kRequest
                                 ? std::min<std::size_t>(host_.stalled_request().size(), UINT16_MAX)
                                 : raw(current_.tid);
  return {raw(current_.kind), current_.was_established, raw(current_.status),
          static_cast<std::uint16_t>(number)};
}

window::SendStart FirmwareWindow::read(window::SendStart /*tag*/) const {
  return {current_.send_start.value};
}

window::ReceiveStart FirmwareWindow::read(window::ReceiveStart /*tag*/) const {
  return {current_.receive_start.value};
}

window::SynSource FirmwareWindow::read(window::SynSource /*tag*/) const {
  return {raw(current_.from)};
}

void FirmwareWindow::read(window::Request /*tag*/, std::uint32_t offset, wire::Bytes data) const {
  std::ranges::fill(data, 0);
  if (current_.kind == Kind::kRequest && offset < host_.stalled_request().size()) {
    const wire::ConstBytes rest = host_.stalled_request().subspan(offset);
    std::copy_n(rest.begin(), std::min(rest.size(), data.size()), data.begin());
  }
}

void FirmwareWindow::read(window::Tcb /*tag*/, std::uint32_t offset, wire::Bytes data) const {
  const auto bytes =
      std::bit_cast<std::array<std::uint8_t, sizeof(tcb::Words)>>(tcp_.read(tid()).words);
  std::copy_n(&bytes[offset], data.size(), data.begin());
}

void FirmwareWindow::read(window::Reply /*tag*/, std::uint32_t offset, wire::Bytes data) const {
  std::copy_n(&reply_[offset], data.size(), data.begin());
}

void FirmwareWindow::write(window::Reply /*tag*/, std::uint32_t offset, wire::ConstBytes data) {
  std::ranges::copy(data, &reply_[offset]);
}

void FirmwareWindow::write(window::UplinkGid /*tag*/, std::uint32_t offset, wire::ConstBytes data) {
  std::ranges::copy(data, &group_[offset]);
}

void FirmwareWindow::write(window::Finish finish) {
  const wire::ConstBytes reply = wire::ConstBytes(reply_).first(finish.reply_bytes);
  const Event done = std::exchange(current_, {});
  if (done.kind == Kind::kRequest) {
    host_.fill(host_.reserve(), reply);
    host_.resume(finish.refused);
  } else if (done.kind != Kind::kNothing) {
    host_.fill(done.place, reply);
  }
  advance();
}

void FirmwareWindow::write(window::Update update) {
  if (tcp_.is_claimed(tid())) {
    hardware_.update(
        tid(), {update.first_word,
                std::uint64_t{registers_.mask_high.value} << 32 | registers_.mask_low.value,
                std::uint64_t{registers_.value_high.value} << 32 | registers_.value_low.value});
  }
}

void FirmwareWindow::write(window::Command command) {
  registers_.status = {raw(obey(static_cast<Operation>(command.operation)))};
}

OffloadStatus FirmwareWindow::obey(Operation operation) {
  const Ipv4Address address{registers_.local_address.value};
  switch (operation) {
    case Operation::kClaim: {
      const TcpEngine::Claim claim =
          tcp_.claim({address, Ipv4Address{registers_.peer_address.value},
                      TcpPort{registers_.ports.local}, TcpPort{registers_.ports.peer}});
      registers_.tid = {raw(claim.tid)};
      return claim.status;
    }
    case Operation::kFindListener:
      return find_listener();
    case Operation::kSetNextHop:
      tcp_.set_next_hop(
          static_cast<L2tIndex>(registers_.argument.value % wire::cpl::kNextHops),
          LinkAddress{std::uint64_t{registers_.link_high.value} << 32 | registers_.link_low.value});
      return OffloadStatus::kNone;
    case Operation::kSetUplink:
      tcp_.set_address(address);
      uplink_.configure({address, registers_.uplink_path.port, wire::GidField{0}.get(group_),
                         registers_.uplink_group.mlid, registers_.uplink_group.pkey,
                         registers_.uplink_qkey.value, registers_.uplink_path.sl,
                         registers_.uplink_path.mtu});
      return OffloadStatus::kNone;
    default:
      return tcp_.is_claimed(tid()) ? obey_on_connection(operation) : OffloadStatus::kGeneralError;
  }
}

OffloadStatus FirmwareWindow::obey_on_connection(Operation operation) {
  switch (operation) {
    case Operation::kCheck:
      break;
    case Operation::kRelease:
      release();
      break;
    case Operation::kListen:
      tcp_.listen(tid());
      break;
    case Operation::kConnect:
      tcp_.connect(tid());
      break;
    case Operation::kAccept:
      tcp_.accept(tid());
      break;
    case Operation::kClose:
      tcp_.close(tid());
      break;
    case Operation::kAbort:
    case Operation::kAbortQuietly:
      tcp_.abort(tid(), operation == Operation::kAbort);
      hardware_.unbind(tid());
      break;
    case Operation::kBind:
      return hardware_.bind(tid(), {Qpn{registers_.argument.value}, registers_.read_depths.outbound,
                                    registers_.read_depths.inbound})
                 ? OffloadStatus::kNone
                 : OffloadStatus::kGeneralError;
    default:
      return OffloadStatus::kGeneralError;
  }
  return OffloadStatus::kNone;
}

OffloadStatus FirmwareWindow::find_listener() {
  for (const Tid listener : tcp_.listeners()) {
    if (tcp_.read(listener)[tcb::kTxHdrPtrRaw] == registers_.argument.value) {
      registers_.tid = {raw(listener)};
      return OffloadStatus::kNone;
    }
  }
  return OffloadStatus::kGeneralError;
}

// An event that has come since the request must not outlive its TID.
void FirmwareWindow::release() {
  hardware_.unbind(tid());
  tcp_.release(tid());
  if (current_.kind == Kind::kRequest) {
    const auto is_stale = [this](const Event& event) { return event.tid == tid(); };
    for (const Event& event : events_) {
      if (is_stale(event)) {
        host_.fill(event.place, {});
      }
    }
    std::erase_if(events_, is_stale);
  }
}

}  // namespace verbena::offload
