// The port's data path.

#include "verbena/rtl_models/link/port.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace verbena::link {
namespace {

using blocks::mask_of;
using blocks::VlMask;
using sim::LinkFrame;
using sim::Packet;

constexpr unsigned kManagementQueueDepth = 64;

Vl lowest(unsigned vls) {
  return static_cast<Vl>(std::countr_zero(vls));
}

}  // namespace

void Port::receive(const LinkFrame& frame, Picoseconds head) {
  if (noisy_ && lost_to_noise(frame)) [[unlikely]] {
    return;
  }
  switch (frame.kind) {
    case LinkFrame::Kind::kPacket:
      receive_packet(*frame.packet, head);
      break;
    case LinkFrame::Kind::kFlowControl:
      receive_update(frame.flow_control.vl, frame.flow_control.fctbs, frame.flow_control.fccl,
                     head);
      break;
    case LinkFrame::Kind::kPoll:
    case LinkFrame::Kind::kPollReply:
      peer_ = frame.direct;
      wire_picoseconds_ = static_cast<std::uint32_t>((head - context_.calendar.now()).count);
      context_.calendar.at<&Port::poll_arrived>(
          head, this,
          Poll{frame.offer, frame.kind == LinkFrame::Kind::kPollReply, training_attempt_});
      break;
    case LinkFrame::Kind::kNoDirect:
      peer_ = nullptr;
      break;
    case LinkFrame::Kind::kSignalLost:
      peer_ = nullptr;
      ++training_attempt_;
      if (link_up()) {
        lose_link(PhysicalState::kPolling);
      }
      break;
    case LinkFrame::Kind::kSignalFound:
      start_polling();
      break;
    case LinkFrame::Kind::kFrameStruck:
      schedule_repeat();
      break;
    case LinkFrame::Kind::kLoad:
      context_.calendar.at<&Port::load_arrived>(head + time_on_wire(wire::LoadMessage::kBytes),
                                                this, frame.load);
      break;
  }
}

void Port::receive_packet(Packet& packet, Picoseconds head) {
  const bool is_management = packet.vl == kManagementVl;
  if (!link_up() || (!is_management && state() < PortState::kArmed)) {
    // The sender has spent credits that this end never counted.
    ask_for_repeat();
    return refuse(packet, PortCounter::kRcvErrors);
  }
  if (!is_management) {
    const Blocks size = blocks_for(packet.bytes);
    const auto reception = credits_([&](auto& block) { return block.received(packet.vl, size); });
    if (!reception.accepted) {
      return refuse(packet, PortCounter::kBufferOverrunErrors);
    }
    if (reception.update_due) {
      context_.calendar.at<&Port::request_update>(head, this, mask_of(packet.vl));
    }
    packet.hold = {.port = this, .blocks = static_cast<std::uint16_t>(size), .vl = packet.vl};
  }
  ++registers_.rcv_packets.value;
  registers_.rcv_words.value += packet.words();
  if (is_multicast(packet.dlid)) {
    ++registers_.rcv_multicast.value;
  }
  packet.input = raw(number_);
  packet.tail_at = head + time_on_wire(packet.bytes);
  owner_.packet_arriving(packet, head);
}

// The total is taken now, in step with the packets before it, which were also counted as they
// left. The limit waits for the frame's arrival, if taking it early could make any difference.
[[gnu::always_inline]] inline void Port::receive_update(Vl vl, std::uint16_t fctbs,
                                                        std::uint16_t fccl, Picoseconds head) {
  if (!link_up() || raw(vl) >= kMaxDataVls) {
    return;
  }
  const Picoseconds arrival = head + time_on_wire(wire::flow_control::kBytes);
  if (limits_under_way_ == 0 && can_spare_credit_until(vl, arrival)) {
    credits_.model()->limit_heard(vl, fccl);
  } else {
    ++limits_under_way_;
    context_.calendar.at<&Port::limit_arrived, &Port::prefetch_for_limit>(
        arrival, this, wire::FlowControl{vl, fctbs, fccl});
  }
  if (credits_([&](auto& block) { return block.total_heard(vl, fctbs); })) {
    context_.calendar.at<&Port::request_update>(head, this, mask_of(vl));
  }
}

// Even if it sends only the smallest packets, and then two of the largest.
inline bool Port::can_spare_credit_until(Vl vl, Picoseconds time) const {
  constexpr std::uint32_t kSmallestPacket = wire::packet_bytes(0, false, false);
  constexpr std::uint32_t kReserve =
      2 * raw(blocks_for(wire::largest_packet_bytes(bytes_of(Mtu::k4096))));
  const std::uint32_t credits = credits_.model() ? raw(credits_.model()->credits(vl)) : 0;
  return credits > kReserve && time_on_wire((credits - kReserve) * kSmallestPacket) >
                                   time - context_.calendar.now() + sim::kCycle * 2;
}

void Port::limit_arrived(wire::FlowControl update) {
  --limits_under_way_;
  if (link_up()) {
    credits_([&](auto& block) { block.limit_heard(update.vl, update.fccl); });
    if ((queued_ & mask_of(update.vl)) != 0) {
      transmit();
    }
  }
}

void Port::release(const sim::BufferHold& hold, sim::PacketPool& pool) {
  if (hold.original != nullptr) {
    if (--hold.original->copies > 0) {
      return;
    }
    pool.give_back(*hold.original);
  }
  const auto free_room = [&](auto& block) { return block.released(hold.vl, Blocks{hold.blocks}); };
  if (hold.port != nullptr && hold.port->credits_(free_room)) {
    hold.port->request_update(mask_of(hold.vl));
  }
}

void Port::request_update(VlMask vls) {
  if (link_up()) {
    updates_due_ |= vls;
    transmit();
  }
}

void Port::send(Packet& packet, PortNumber input) {
  if (packet.vl == kManagementVl) {
    if (!link_up()) {
      return refuse(packet, PortCounter::kInactiveDiscards);
    }
    if (management_queue_.size() == kManagementQueueDepth) {
      return refuse(packet, PortCounter::kVl15Dropped);
    }
    management_queue_.push(packet);
    has_management_ = true;
    return transmit();
  }

  const Vl vl = arbiter_([&](auto& block) { return block.map(input, packet.sl); });
  if (!may_send(packet, vl)) {
    return;
  }
  if (raw(vl) >= lane_count_) [[unlikely]] {
    add_lanes_up_to(vl);
  }
  packet.vl = vl;
  lane_of(vl).push(packet);
  queued_ |= mask_of(vl);
  transmit();
  if (watch_wanted_ && queued_ != 0) [[unlikely]] {
    watch_heads();
  }
}

void Port::add_lanes_up_to(Vl vl) {
  if (vl != Vl{}) {
    if (many_lanes_.empty()) {
      many_lanes_.push_back(std::exchange(first_lane_, {}));
    }
    many_lanes_.resize(raw(vl) + 1U);
  }
  lane_count_ = static_cast<std::uint8_t>(raw(vl) + 1);
}

// Refuses the packet if not.
inline bool Port::may_send(Packet& packet, Vl vl) {
  const regs::port::LinkControl& control = registers_.link_control;
  if (control.state != PortState::kActive) {
    refuse(packet, PortCounter::kInactiveDiscards);
  } else if (raw(vl) >= count_of(control.vls)) {
    refuse(packet, PortCounter::kVlMappingErrors);
  } else if (packet.bytes > wire::largest_packet_bytes(bytes_of(control.mtu))) {
    refuse(packet, PortCounter::kNeighborMtuDiscards);
  } else if ((stalled_ & mask_of(vl)) != 0) {
    refuse(packet, PortCounter::kHeadOfQueueDiscards);
  } else if (policy_.enforce_outbound && !find_pkey(packet.pkey)) {
    owner_.bad_pkey(*this, packet);
    refuse(packet, PortCounter::kXmitConstraintErrors);
  } else {
    return true;
  }
  return false;
}

// VL15 goes first, then flow control, then data.
void Port::transmit() {
  if (sending_) {
    return;
  }
  wire_free_at_ = std::max(wire_free_at_, context_.calendar.now());
  if (has_management_) [[unlikely]] {
    has_management_ = management_queue_.size() > 1;
    return start_packet(management_queue_.pop());
  }
  send_updates();
  if (queued_ == 0) {
    return;
  }
  if (Packet* packet = arbitrate()) {
    start_packet(*packet);
  } else if (waiting_since_ == kNever) {
    waiting_since_ = wire_free_at_;
  }
}

// These are so short that what follows is chosen in the same event.
inline void Port::send_updates() {
  for (; updates_due_ != 0; updates_due_ &= static_cast<VlMask>(updates_due_ - 1)) {
    if (updates_due_ == kLoadDue) [[unlikely]] {
      send_load_messages();
      continue;
    }
    const Vl vl = lowest(updates_due_);
    // The model's answer stays in registers only if it is kept apart from the general case.
    if (auto* model = credits_.model(); model != nullptr && calls_peer()) {
      const wire::FlowControl update = model->update(vl);
      peer_->receive_update(vl, update.fctbs, update.fccl,
                            wire_free_at_ + Picoseconds{wire_picoseconds_});
    } else {
      LinkFrame frame{.kind = LinkFrame::Kind::kFlowControl,
                      .port = number_,
                      .flow_control = credits_->update(vl)};
      owner_.put_on_wire(frame, wire_free_at_);
    }
    wire_free_at_ += time_on_wire(wire::flow_control::kBytes);
  }
}

[[gnu::always_inline]] inline Packet* Port::arbitrate() {
  VlMask ready = 0;
  for (unsigned rest = queued_; rest != 0; rest &= rest - 1) {
    const Vl vl = lowest(rest);
    if (credits_([vl](auto& block) { return block.credits(vl); }) >=
        blocks_for(lane_of(vl).front().bytes)) {
      ready |= mask_of(vl);
    }
  }
  const std::optional<Vl> granted =
      ready != 0 ? arbiter_([ready](auto& block) { return block.grant(ready); }) : std::nullopt;
  if (!granted) {
    return nullptr;
  }
  const Vl vl = *granted;
  OutputLane& lane = lane_of(vl);
  Packet& packet = lane.pop();
  if (lane.empty()) {
    queued_ &= static_cast<VlMask>(~mask_of(vl));
  }
  lane.bytes_sent += packet.bytes;
  arbiter_([&](auto& block) { block.charge(packet.words()); });
  credits_([&](auto& block) { block.sent(vl, blocks_for(packet.bytes)); });
  return &packet;
}

void Port::start_packet(Packet& packet) {
  const Picoseconds start = wire_free_at_;
  end_wait(start);
  sending_ = true;
  wire_free_at_ += time_on_wire(packet.bytes);
  leaving_ = packet.hold;
  packet.hold = {};
  ++registers_.xmit_packets.value;
  registers_.xmit_words.value += packet.words();
  if (is_multicast(packet.dlid)) {
    ++registers_.xmit_multicast.value;
  }
  // The next packet is chosen on the edge before this one ends, so that it follows without a gap.
  context_.calendar.at<&Port::packet_sent, &Port::prefetch_for_next>(
      sim::edge_before(wire_free_at_), this);

  owner_.packet_leaving(*this, packet, start, wire_free_at_);
  if (calls_peer()) {
    peer_->receive_packet(packet, start + Picoseconds{wire_picoseconds_});
  } else {
    LinkFrame frame{.kind = LinkFrame::Kind::kPacket, .port = number_, .packet = &packet};
    owner_.put_on_wire(frame, start);
  }
}

void Port::packet_sent() {
  const sim::BufferHold hold = leaving_;
  sending_ = false;
  release(hold, context_.packets);
  transmit();
}

void Port::prefetch_for_limit(sim::PrefetchStep step, wire::FlowControl /*update*/) const {
  if (step == 0 || !sending_) {
    prefetch_for_next(step);
  }
}

// For packet_sent(): the input that gets its room back, and the next packet.
void Port::prefetch_for_next(sim::PrefetchStep step) const {
  if (step == 0) {
    return prefetch_all();
  }
  if (const Port* input = leaving_.port; input != nullptr && step == 1) {
    input->prefetch_for_arrival();
  } else if (input != nullptr && step == 2 && !input->sending_ && input->peer_ != nullptr) {
    input->peer_->prefetch_for_arrival();
  }
  if (step == 1 && (queued_ | updates_due_) != 0 && peer_ != nullptr) {
    peer_->prefetch_for_arrival();
  }
  if (queued_ == 1 && lane_count_ == 1) {
    if (step <= 2) {
      first_lane_.prefetch_for_pop(step - 1);
    }
    if (step == 1) {
      sim::prefetch(&owner_);
    } else {
      owner_.prefetch_leaving(step - 2, first_lane_.front());
    }
    if (step == 2 && peer_ != nullptr) {
      sim::prefetch(&peer_->owner_);
    }
  }
}

void Port::end_wait(Picoseconds time) {
  if (waiting_since_ != kNever) {
    waited_ += std::max(time, waiting_since_) - waiting_since_;
    waiting_since_ = kNever;
  }
}

void Port::discard_queued_data() {
  queued_ = 0;
  restart_head_watch();
  end_wait(context_.calendar.now());
  for (std::uint8_t vl = 0; vl < lane_count_; ++vl) {
    while (!lane_of(Vl{vl}).empty()) {
      refuse(lane_of(Vl{vl}).pop(), PortCounter::kInactiveDiscards);
    }
  }
}

}  // namespace verbena::link
