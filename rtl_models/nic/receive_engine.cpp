#include "verbena/rtl_models/nic/receive_engine.hpp"

#include <algorithm>

namespace verbena::chip {

using wire::Opcode;

std::optional<Picoseconds> ReceiveEngine::accept(const sim::Packet& packet,
                                                 const link::Port& port) {
  const bool addressed = is_multicast(packet.dlid) ? groups_.contains(packet.dlid)  //
                                                   : port.has_lid(packet.dlid);
  if (sink_ == nullptr || !addressed || !port.find_pkey(packet.pkey) ||
      !(packet.is_datagram() ? packet.qkey == kTrafficQKey : in_sequence(packet))) {
    return std::nullopt;
  }
  Picoseconds time = packet.tail_at;
  if (bus_.rate) {
    time = bus_free_at_ = std::max(bus_free_at_, time) + bus_.rate->time_for(packet.payload_bytes);
  }
  return sink_->take(time, packet.payload_bytes);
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
  sink_->delivered({packet.tag, packet.payload_bytes, packet.tail_at - packet.sent_at,
                    time - port.time_on_wire(packet.bytes), time});
}

}  // namespace verbena::chip
