#include "verbena/rtl_models/link/ingress.hpp"

#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/link/prefetcher.hpp"

namespace verbena::link {

using blocks::mask_of;
using sim::LinkFrame;
using sim::Packet;

void Ingress::expect(const LinkFrame& frame, Picoseconds head) {
  sim::Calendar& calendar = port_.calendar();
  const auto tail_after = [&](std::uint32_t bytes) {
    return head + (frame.duration > Picoseconds{} ? frame.duration : port_.time_on_wire(bytes));
  };
  const Picoseconds in_order = timing_.pipeline_end(head, head);
  switch (frame.kind) {
    case LinkFrame::Kind::kPacket: {
      Packet& packet = *frame.packet;
      packet.tail_at = tail_after(packet.bytes);
      const Picoseconds time = timing_.pipeline_end(head, packet.tail_at);
      if (frame.bit_errors == 0) {
        return calendar.arrival_at<&Ingress::packet_arrived>(time, timing_.input, this, &packet);
      }
      ++damaged_packets_pending_;
      packet.bit_errors = frame.bit_errors;
      return calendar.arrival_at<&Ingress::damaged_packet_arrived>(time, timing_.input, this,
                                                                   &packet);
    }
    case LinkFrame::Kind::kFlowControl: {
      const Picoseconds tail = tail_after(wire::flow_control::kBytes);
      if (frame.bit_errors != 0) {
        calendar.arrival_at<&Ingress::damaged_flow_control_arrived>(
            timing_.phy_end(head, tail), timing_.input, this, frame.bit_errors);
      } else if (raw(frame.flow_control.vl) < kMaxDataVls) {
        expect_limit(frame.flow_control, timing_.phy_end(head, tail));
        expect_total(frame.flow_control, timing_.pipeline_end(head, tail));
      }
      return;
    }
    case LinkFrame::Kind::kPoll:
      return calendar.arrival_at<&Phy::poll_arrived>(in_order, timing_.input, &port_.phy(),
                                                     frame.offer);
    case LinkFrame::Kind::kPollReply:
      return calendar.arrival_at<&Phy::reply_arrived>(in_order, timing_.input, &port_.phy(),
                                                      frame.offer);
    case LinkFrame::Kind::kSignalLost:
      return calendar.arrival_at<&Phy::signal_lost>(in_order, timing_.input, &port_.phy());
    case LinkFrame::Kind::kSignalFound:
      return calendar.arrival_at<&Phy::start_polling>(in_order, timing_.input, &port_.phy());
    case LinkFrame::Kind::kFrameStruck:
      return calendar.arrival_at<&Egress::schedule_periodic_flow_control>(in_order, timing_.input,
                                                                          &port_.egress());
    case LinkFrame::Kind::kLoad:
      return calendar.arrival_at<&Ingress::load_arrived>(
          timing_.phy_end(head, tail_after(wire::LoadMessage::kBytes)), timing_.input, this,
          frame.load);
  }
}

// FCTBS only repairs the count of blocks received, so it needs no event while no packet has been
// lost or is about to be. FCCL needs none if this port cannot run out of credits before it arrives.
void Ingress::expect_flow_control_directly(wire::FlowControl update, Picoseconds head,
                                           Picoseconds tail) {
  auto* const model = port_.credit_block().model();
  const bool is_clean = model != nullptr && port_.state() == PortState::kActive &&
                        (miscounted_vls_ & mask_of(update.vl)) == 0 &&
                        damaged_packets_pending_ == 0;
  const Picoseconds time = timing_.phy_end(head, tail);
  if (is_clean && limits_pending_ == 0 && port_.egress().has_credits_until(update.vl, time)) {
    return model->limit_heard(update.vl, update.fccl);
  }
  expect_limit(update, time);
  if (!is_clean) {
    expect_total(update, timing_.pipeline_end(head, tail));
  }
}

[[gnu::noinline]] void Ingress::expect_limit(wire::FlowControl update, Picoseconds time) {
  ++limits_pending_;
  port_.calendar().arrival_at<&Ingress::limit_arrived, &Prefetcher::limit_arrived>(
      time, timing_.input, this, update);
}

// FCTBS counts the packets before it, so it follows them through the pipeline.
[[gnu::noinline]] void Ingress::expect_total(wire::FlowControl update, Picoseconds time) {
  port_.calendar().arrival_at<&Ingress::total_arrived>(time, timing_.input, this, update);
}

void Ingress::limit_arrived(wire::FlowControl update) {
  --limits_pending_;
  if (port_.link_up()) {
    port_.egress().limit_heard(update.vl, update.fccl);
  }
}

void Ingress::total_arrived(wire::FlowControl update) {
  if (!port_.link_up()) {
    return;
  }
  miscounted_vls_ &= static_cast<blocks::VlMask>(~mask_of(update.vl));
  if (port_.credit_block()(
          [&](auto& block) { return block.total_heard(update.vl, update.fctbs); })) {
    port_.egress().send_flow_control(mask_of(update.vl));
  }
}

void Ingress::packet_arrived(Packet* packet) {
  packet->input = raw(port_.number());
  if (!port_.link_up()) {
    // No counter moves, so that what was under way at a reset does not show in the fresh ones.
    return port_.owner().packet_not_received(port_, *packet, DropReason::kLinkDown);
  }
  if (packet->vl != kManagementVl) {
    if (port_.state() < PortState::kArmed) {
      ask_for_flow_control();
      return lose_packet(*packet, PortCounter::kRcvErrors);
    }
    const Vl vl = packet->vl;
    const Blocks size = blocks_for(packet->bytes);
    const auto reception =
        port_.credit_block()([&](auto& block) { return block.received(vl, size); });
    if (!reception.accepted) {
      return lose_packet(*packet, PortCounter::kBufferOverrunErrors);
    }
    if (reception.update_due) {
      port_.egress().send_flow_control(mask_of(vl));
    }
    packet->hold = {.port = &port_, .blocks = static_cast<std::uint16_t>(size), .vl = vl};
  }
  port_.counters().count_received(*packet);
  // Only adapters count marks, which lie in a cache line that a switch does not touch.
  if (!timing_.cuts_through && packet->marks != 0) [[unlikely]] {
    port_.lane_counters().count_marks(*packet);
  }
  if (port_.credit_block().model() == nullptr) [[unlikely]] {
    return pass_on_when_charged(*packet);
  }
  port_.owner().packet_arrived(port_, *packet);
}

[[gnu::noinline]] void Ingress::pass_on_when_charged(Packet& packet) {
  if (!port_.credit_block()->is_busy_at(port_.calendar().now())) {
    return pass_on(&packet);
  }
  port_.calendar().at<&Ingress::pass_on>(port_.credit_block()->busy_until(), this, &packet);
}

void Ingress::pass_on(Packet* packet) {
  port_.owner().packet_arrived(port_, *packet);
}

void Ingress::damaged_packet_arrived(Packet* packet) {
  --damaged_packets_pending_;
  if (!port_.link_up()) {
    return packet_arrived(packet);
  }
  packet->input = raw(port_.number());
  port_.counters().add(PortCounter::kSymbolErrors, packet->bit_errors);
  if (packet->vl != kManagementVl) {
    ask_for_flow_control();
  }
  lose_packet(*packet, PortCounter::kLocalPhysicalErrors);
}

void Ingress::damaged_flow_control_arrived(std::uint16_t bit_errors) {
  if (port_.link_up()) {
    port_.counters().add(PortCounter::kSymbolErrors, bit_errors);
    ask_for_flow_control();
  }
}

void Ingress::load_arrived(wire::LoadMessage message) {
  if (port_.link_up()) {
    port_.owner().load_heard(port_, message);
  }
}

// The sender has spent credits on this packet that this end never counted.
void Ingress::lose_packet(Packet& packet, PortCounter reason) {
  miscounted_vls_ |= mask_of(packet.vl);
  port_.owner().packet_not_received(port_, packet, port_.counters().count_discard(packet, reason));
}

void Ingress::ask_for_flow_control() {
  port_.phy().send({.kind = LinkFrame::Kind::kFrameStruck}, port_.calendar().now());
}

// The table is a copy of the sender's, which may claim no more than the membership that it has.
bool Ingress::admits(const Packet& packet) {
  if (!port_.policy().enforce_inbound || packet.vl == kManagementVl ||
      port_.partitions().covers(packet.pkey)) {
    return true;
  }
  port_.counters().add(PortCounter::kRcvConstraintErrors);
  port_.owner().bad_pkey(port_, packet);
  return false;
}

[[gnu::flatten]] void Ingress::release(const sim::BufferHold& hold, sim::PacketPool& pool) {
  if (hold.original != nullptr) {
    if (--hold.original->copies > 0) {
      return;
    }
    pool.give_back(*hold.original);
  }
  const auto free_room = [&](auto& block) { return block.released(hold.vl, Blocks{hold.blocks}); };
  if (hold.port != nullptr && hold.port->credit_block()(free_room)) {
    hold.port->egress().send_flow_control(mask_of(hold.vl));
  }
}

}  // namespace verbena::link
