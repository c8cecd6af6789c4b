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
  if (noise_ != nullptr && lost_to_noise(frame)) [[unlikely]] {
    return;
  }
  switch (frame.kind) {
    case LinkFrame::Kind::kPacket:
      receive_packet(*frame.packet, head);
      break;
    case LinkFrame::Kind::kFlowControl:
      // The total is taken now, in step with the packets before it, which were also counted as
      // they left. Only the limit has to wait for the frame's arrival.
      if (const wire::FlowControl& update = frame.flow_control;
          link_up() && raw(update.vl) < kMaxDataVls) {
        context_.calendar.at<&Port::limit_arrived>(head + time_on_wire(wire::flow_control::kBytes),
                                                   this, update);
        if (credits_->total_heard(update.vl, update.fctbs)) {
          context_.calendar.at<&Port::request_update>(head, this, mask_of(update.vl));
        }
      }
      break;
    case LinkFrame::Kind::kPoll:
    case LinkFrame::Kind::kPollReply:
      context_.calendar.at<&Port::poll_arrived>(
          head, this,
          Poll{frame.offer, frame.kind == LinkFrame::Kind::kPollReply, training_attempt_});
      break;
    case LinkFrame::Kind::kSignalLost:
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
    const auto reception = credits_->received(packet.vl, size);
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
  registers_.rcv_multicast.value += is_multicast(packet.dlid) ? 1 : 0;
  packet.input = raw(number_);
  packet.tail_at = head + time_on_wire(packet.bytes);
  owner_.packet_arriving(packet, head);
}

void Port::limit_arrived(wire::FlowControl update) {
  if (link_up()) {
    credits_->limit_heard(update.vl, update.fccl);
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
  if (hold.port != nullptr && hold.port->credits_->released(hold.vl, Blocks{hold.blocks})) {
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
    return transmit();
  }

  const Vl vl = arbiter_->map(input, packet.sl);
  if (!may_send(packet, vl)) {
    return;
  }
  if (raw(vl) >= lanes_.size()) {
    lanes_.resize(raw(vl) + 1U);
  }
  packet.vl = vl;
  lanes_[raw(vl)].push(packet);
  queued_ |= mask_of(vl);
  transmit();
  if (watch_wanted_ && queued_ != 0) [[unlikely]] {
    watch_heads();
  }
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
  if (!management_queue_.empty()) {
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
void Port::send_updates() {
  for (; updates_due_ != 0; updates_due_ &= static_cast<VlMask>(updates_due_ - 1)) {
    if (updates_due_ == kLoadDue) [[unlikely]] {
      send_load_messages();
      continue;
    }
    LinkFrame frame{.kind = LinkFrame::Kind::kFlowControl,
                    .port = number_,
                    .flow_control = credits_->update(lowest(updates_due_))};
    owner_.put_on_wire(frame, wire_free_at_);
    wire_free_at_ += time_on_wire(wire::flow_control::kBytes);
  }
}

Packet* Port::arbitrate() {
  VlMask ready = 0;
  for (unsigned rest = queued_; rest != 0; rest &= rest - 1) {
    const Vl vl = lowest(rest);
    if (credits_->credits(vl) >= blocks_for(lanes_[raw(vl)].front().bytes)) {
      ready |= mask_of(vl);
    }
  }
  const std::optional<Vl> vl = ready != 0 ? arbiter_->grant(ready) : std::nullopt;
  if (!vl) {
    return nullptr;
  }
  OutputLane& lane = lanes_[raw(*vl)];
  Packet& packet = lane.pop();
  if (lane.empty()) {
    queued_ &= static_cast<VlMask>(~mask_of(*vl));
  }
  lane.bytes_sent += packet.bytes;
  arbiter_->charge(packet.words());
  credits_->sent(*vl, blocks_for(packet.bytes));
  return &packet;
}

void Port::start_packet(Packet& packet) {
  const Picoseconds start = wire_free_at_;
  end_wait(start);
  sending_ = true;
  wire_free_at_ += time_on_wire(packet.bytes);
  leaving_ = std::exchange(packet.hold, {});
  ++registers_.xmit_packets.value;
  registers_.xmit_words.value += packet.words();
  registers_.xmit_multicast.value += is_multicast(packet.dlid) ? 1 : 0;
  // The next packet is chosen on the edge before this one ends, so that it follows without a gap.
  context_.calendar.at<&Port::packet_sent>(sim::edge_before(wire_free_at_), this);

  owner_.packet_leaving(*this, packet, start, wire_free_at_);
  LinkFrame frame{.kind = LinkFrame::Kind::kPacket, .port = number_, .packet = &packet};
  owner_.put_on_wire(frame, start);
}

void Port::packet_sent() {
  const sim::BufferHold hold = leaving_;
  sending_ = false;
  release(hold, context_.packets);
  transmit();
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
  for (OutputLane& lane : lanes_) {
    while (!lane.empty()) {
      refuse(lane.pop(), PortCounter::kInactiveDiscards);
    }
  }
}

}  // namespace verbena::link
