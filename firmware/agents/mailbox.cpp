#include "verbena/firmware/agents/mailbox.hpp"

#include "verbena/firmware/regs/mailbox.hpp"

namespace verbena::firmware {

using namespace regs::mailbox;

bool Mailbox::receive(MadDescriptor& descriptor) {
  const auto status = hal_.read<RxStatus>();
  if (!status.valid) {
    return false;
  }
  const auto peer = hal_.read<RxPeer>();
  const auto qp = hal_.read<RxQp>();
  descriptor.peer = {peer.lid, qp.number, peer.sl, peer.pkey_index, qp.path_bits};
  descriptor.port = status.port;
  descriptor.from_host = status.from_host;
  descriptor.command = status.command;
  hal_.read_bytes(RxBuffer::kPlace.address(), descriptor.mad);
  hal_.write(RxPop{});
  return true;
}

void Mailbox::send(const wire::Mad& mad, const wire::MadAddress& to, PortNumber port) {
  load(mad, to);
  hal_.write(TxSend{.port = port});
}

void Mailbox::hand_to_host(const MadDescriptor& descriptor, PortNumber end_port) {
  load(descriptor.mad, descriptor.peer);
  hal_.write(TxSend{.to_host = true, .command = descriptor.command, .port = end_port});
}

void Mailbox::load(const wire::Mad& mad, const wire::MadAddress& peer) {
  hal_.write_bytes(TxBuffer::kPlace.address(), mad);
  hal_.write(TxPeer{peer.lid, peer.sl, static_cast<std::uint8_t>(peer.pkey_index)});
  hal_.write(TxQp{peer.qp, peer.path_bits});
}

}  // namespace verbena::firmware
