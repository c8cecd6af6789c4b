#include "verbena/rtl_models/nic/receive_engine.hpp"

#include <algorithm>

namespace verbena::chip {

using wire::Opcode;

bool ReceiveEngine::is_addressed(const sim::Packet& packet, const link::Port& port) const {
  return sink_ != nullptr &&
         (is_multicast(packet.dlid) ? groups_.contains(packet.dlid) : port.has_lid(packet.dlid));
}

bool ReceiveEngine::accepts(const sim::Packet& packet) {
  return packet.is_datagram() ? packet.qkey == kTrafficQKey : in_sequence(packet);
}

Picoseconds ReceiveEngine::book_bus(Picoseconds time, std::uint32_t bytes) {
  if (bus_.rate) {
    time = bus_free_at_ = std::max(bus_free_at_, time) + bus_.rate->time_for(bytes);
  }
  return time;
}

Picoseconds ReceiveEngine::take(const sim::Packet& packet) {
  return sink_->take(book_bus(packet.tail_at, packet.payload_bytes), packet.payload_bytes);
}

// UC starts afresh with any first packet, and after a gap drops the rest of the message.
bool ReceiveEngine::in_sequence(const sim::Packet& packet) {
  if (packet.opcode == Opcode::kUcSendOnly && expected_psn_.empty()) {
    return true;
  }
  const std::uint64_t peer = std::uint64_t{raw(packet.slid)} << 32 | raw(packet.destination_qp);
  const auto context = expected_psn_.find(peer);
  const bool accepted = packet.opcode == Opcode::kUcSendFirst ||
                        packet.opcode == Opcode::kUcSendOnly ||
                        (context != expected_psn_.end() && context->second == packet.psn);
  if (accepted &&
      (packet.opcode == Opcode::kUcSendFirst || packet.opcode == Opcode::kUcSendMiddle)) {
    expected_psn_[peer] = (packet.psn + 1) & wire::bth::kPsnMask;
  } else if (context != expected_psn_.end()) {
    expected_psn_.erase(context);
  }
  return accepted;
}

void ReceiveEngine::complete(const sim::Packet& packet, const link::Port& port, Picoseconds time) {
  sink_->delivered({packet.tag, packet.payload_bytes, packet.bytes, packet.tail_at - packet.sent_at,
                    time - port.time_on_wire(packet.bytes), time});
}

}  // namespace verbena::chip
