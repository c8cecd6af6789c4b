#include "verbena/rtl_models/link/egress.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "verbena/rtl_models/link/head_of_queue_timer.hpp"
#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/link/prefetcher.hpp"

namespace verbena::link {
namespace {

using blocks::mask_of;
using blocks::VlMask;
using sim::Packet;

constexpr unsigned kManagementQueueDepth = 64;

Vl lowest(unsigned vls) {
  return static_cast<Vl>(std::countr_zero(vls));
}

VlMask operational_vls(const Port& port) {
  return static_cast<VlMask>((1U << count_of(port.registers().link_control.vls)) - 1);
}

}  // namespace

Egress::Egress(Port& port, std::unique_ptr<blocks::VlArbiter> arbiter)
    : port_(port), arbiter_(std::move(arbiter)) {}
Egress::Egress(Egress&&) noexcept = default;
Egress::~Egress() = default;

// Queueing

void Egress::send(Packet& packet, PortNumber input) {
  if (packet.vl == kManagementVl) {
    if (!port_.link_up()) {
      return refuse(packet, PortCounter::kInactiveDiscards);
    }
    if (management_queue_.size() == kManagementQueueDepth) {
      return refuse(packet, PortCounter::kVl15Dropped);
    }
    management_queue_.push(packet);
    has_management_ = true;
    return transmit();
  }

  if (arbiter_.model() == nullptr && queued_ == 0) [[unlikely]] {
    queued_since_ = port_.calendar().now();
  }
  const Vl vl = arbiter_([&](auto& block) { return block.map(input, packet.sl); });
  if (!passes_checks(packet, vl)) {
    return;
  }
  if (raw(vl) >= lane_count_) [[unlikely]] {
    add_lanes_up_to(vl);
  }
  packet.vl = vl;
  lane_of(vl).push(packet);
  queued_ |= mask_of(vl);
  transmit();
  if (head_timer_wanted_ && queued_ != 0) [[unlikely]] {
    start_head_timer();
  }
}

void Egress::add_lanes_up_to(Vl vl) {
  if (vl != Vl{}) {
    if (many_lanes_.empty()) {
      many_lanes_.push_back(std::exchange(first_lane_, {}));
    }
    many_lanes_.resize(raw(vl) + 1U);
  }
  lane_count_ = static_cast<std::uint8_t>(raw(vl) + 1);
}

// Runs the egress checks. On failure, counts and drops the packet.
[[gnu::always_inline]] inline bool Egress::passes_checks(Packet& packet, Vl vl) {
  const regs::port::LinkControl& control = port_.registers().link_control;
  if (control.state != PortState::kActive) {
    refuse(packet, PortCounter::kInactiveDiscards);
  } else if (raw(vl) >= count_of(control.vls)) {
    refuse(packet, PortCounter::kVlMappingErrors);
  } else if (packet.bytes > wire::largest_packet_bytes(bytes_of(control.mtu))) {
    refuse(packet, PortCounter::kNeighborMtuDiscards);
  } else if ((discarding_ & mask_of(vl)) != 0) {
    packet.vl = vl;
    refuse(packet, PortCounter::kHeadOfQueueDiscards);
  } else if (port_.policy().enforce_outbound && !port_.find_pkey(packet.pkey)) {
    port_.owner().bad_pkey(port_, packet);
    refuse(packet, PortCounter::kXmitConstraintErrors);
  } else {
    return true;
  }
  return false;
}

Packet& Egress::dequeue(Vl vl) {
  OutputLane& lane = lane_of(vl);
  Packet& packet = lane.pop();
  if (lane.empty()) {
    queued_ &= static_cast<VlMask>(~mask_of(vl));
  }
  return packet;
}

[[gnu::noinline]] void Egress::refuse(Packet& packet, PortCounter detail) {
  port_.owner().packet_not_sent(port_, packet, port_.counters().count_discard(packet, detail));
}

// Sending

// VL15 goes first, then flow control, then data.
[[gnu::flatten, gnu::noinline]] void Egress::start_next_frame() {
  wire_free_at_ = std::max(wire_free_at_, port_.calendar().now());
  if (has_management_) [[unlikely]] {
    has_management_ = management_queue_.size() > 1;
    return start_packet(management_queue_.pop());
  }
  send_link_packets();
  if (queued_ == 0) {
    return;
  }
  if (Packet* packet = arbitrate()) {
    return start_packet(*packet);
  }
  if (stalled_since_ == kNever) {
    stalled_since_ = wire_free_at_;
  }
  if (lane_count_ > 1) [[unlikely]] {
    port_.lane_counters().set_stalled(queued_, std::max(stalled_since_, port_.calendar().now()));
  }
}

// Link packets are so short that the frame after them is chosen in the same event.
inline void Egress::send_link_packets() {
  for (; updates_due_ != 0; updates_due_ &= static_cast<VlMask>(updates_due_ - 1)) {
    if (updates_due_ == kLoadDue) [[unlikely]] {
      send_load_messages();
      continue;
    }
    const auto send_update = [this](wire::FlowControl update) {
      const Picoseconds start = wire_free_at_;
      wire_free_at_ += port_.time_on_wire(wire::flow_control::kBytes);
      port_.phy().send(update, start, wire_free_at_);
    };
    // The model's answer stays in registers only if its call is kept apart from the general case.
    if (auto* model = port_.credit_block().model()) {
      send_update(model->update(lowest(updates_due_)));
    } else {
      const wire::FlowControl update = port_.credit_block()->update(lowest(updates_due_));
      wait_for_blocks();
      send_update(update);
    }
  }
}

[[gnu::always_inline]] inline Packet* Egress::arbitrate() {
  VlMask ready = 0;
  for (unsigned rest = queued_; rest != 0; rest &= rest - 1) {
    const Vl vl = lowest(rest);
    if (port_.credits(vl) >= blocks_for(lane_of(vl).front().bytes)) {
      ready |= mask_of(vl);
    }
  }
  if (ready == 0) {
    return nullptr;
  }
  auto* const model = arbiter_.model();
  const std::optional<Vl> granted =
      model != nullptr ? model->grant(ready) : ask_arbiter_in_rtl(ready);
  if (!granted) {
    return nullptr;
  }
  const Vl vl = *granted;
  Packet& packet = dequeue(vl);
  lane_of(vl).bytes_sent += packet.bytes;
  arbiter_([&](auto& block) { block.charge(packet.words()); });
  port_.credit_block()([&](auto& block) { block.sent(vl, blocks_for(packet.bytes)); });
  if (model == nullptr || port_.credit_block().model() == nullptr) [[unlikely]] {
    wait_for_blocks();
  }
  return &packet;
}

[[gnu::noinline]] std::optional<Vl> Egress::ask_arbiter_in_rtl(VlMask ready) {
  arbiter_->plan_grant(stalled_since_ != kNever ? port_.calendar().now() : queued_since_,
                       wire_free_at_);
  return arbiter_->grant(ready);
}

// The next frame cannot start before the RTL has had the cycles that it needed to choose it.
[[gnu::noinline]] void Egress::wait_for_blocks() {
  wire_free_at_ =
      std::max({wire_free_at_, arbiter_->busy_until(), port_.credit_block()->busy_until()});
}

[[gnu::flatten]] void Egress::start_packet(Packet& packet) {
  const Picoseconds start = wire_free_at_;
  end_stall(start);
  sending_ = true;
  wire_free_at_ += port_.time_on_wire(packet.bytes);
  leaving_ = packet.hold;
  packet.hold = {};
  port_.counters().count_sent(packet);
  port_.owner().packet_leaving(port_, packet, start, wire_free_at_);
  // The next packet is chosen on the edge before this one ends, so that it follows without a gap.
  // An event that the owner has just added for that edge comes first.
  port_.calendar().at<&Egress::packet_sent, &Prefetcher::packet_sent>(
      sim::edge_before(wire_free_at_), this);
  port_.phy().send(packet, start, wire_free_at_);
}

void Egress::packet_sent() {
  // What the owner queues now takes part in the arbitration for the next frame.
  if (std::exchange(tells_owner_, false)) {
    port_.owner().wire_freeing(port_);
  }
  const sim::BufferHold hold = leaving_;
  sending_ = false;
  Ingress::release(hold, port_.packets());
  transmit();
}

// Flow control

void Egress::send_flow_control(VlMask vls) {
  if (port_.link_up()) {
    updates_due_ |= vls;
    if (sending_ || queued_ != 0 || has_management_) {
      return transmit();
    }
    wire_free_at_ = std::max(wire_free_at_, port_.calendar().now());
    send_link_packets();
  }
}

void Egress::limit_heard(Vl vl, std::uint16_t fccl) {
  port_.credit_block()([&](auto& block) { block.limit_heard(vl, fccl); });
  if ((queued_ & mask_of(vl)) != 0) {
    transmit();
  }
}

// In the worst case the port sends only the smallest packets until then, and then two of the
// largest.
bool Egress::has_credits_until(Vl vl, Picoseconds time) const {
  constexpr std::uint32_t kSmallestPacket = wire::packet_bytes(0, false, false);
  constexpr std::uint32_t kReserve =
      2 * raw(blocks_for(wire::largest_packet_bytes(bytes_of(Mtu::k4096))));
  const std::uint32_t credits = raw(port_.credits(vl));
  return credits > kReserve && port_.time_on_wire((credits - kReserve) * kSmallestPacket) >
                                   time - port_.calendar().now() + sim::kCycle * 2;
}

// A real port repeats its flow control every 65,536 symbol times. A repeat says something new only
// after a frame was lost, so the model sends one only when the other end reports a loss.
void Egress::schedule_periodic_flow_control() {
  constexpr std::uint32_t kSymbolTimes = 65'536;
  if (port_.link_up() && !std::exchange(periodic_update_scheduled_, true)) {
    const Picoseconds period =
        port_.time_on_wire(kSymbolTimes * raw(port_.registers().phy_status.width));
    port_.calendar().at<&Egress::send_periodic_flow_control>(
        period * (port_.calendar().now().count / period.count + 1), this);
  }
}

void Egress::send_periodic_flow_control() {
  periodic_update_scheduled_ = false;
  if (external_ != nullptr) {
    external_->repeat_flow_control();
  } else if (port_.state() >= PortState::kArmed) {
    send_flow_control(operational_vls(port_));
  }
}

// Load messages, for adaptive routing

void Egress::send_load(const wire::LoadMessage& message) {
  if (port_.link_up()) {
    // Only the latest message about a range of LIDs matters.
    std::erase_if(load_messages_, [&message](const wire::LoadMessage& old) {
      return old.first == message.first && old.last == message.last;
    });
    load_messages_.push_back(message);
    send_flow_control(kLoadDue);
  }
}

[[gnu::noinline]] void Egress::send_load_messages() {
  const Picoseconds duration = port_.time_on_wire(wire::LoadMessage::kBytes);
  for (const wire::LoadMessage& message : load_messages_) {
    port_.phy().send({.kind = sim::LinkFrame::Kind::kLoad, .load = message, .duration = duration},
                     wire_free_at_);
    wire_free_at_ += duration;
  }
  load_messages_.clear();
}

Blocks Egress::queued_blocks() const {
  std::uint32_t blocks = 0;
  for (const OutputLane& lane : lanes()) {
    blocks += raw(lane.blocks());
  }
  return Blocks{blocks};
}

Picoseconds Egress::backlog() const {
  return std::max(wire_free_at_ - port_.calendar().now(), Picoseconds{}) +
         port_.time_on_wire(kBlockBytes) * raw(queued_blocks());
}

// Changes of state

void Egress::state_changed() {
  if (port_.state() == PortState::kActive) {
    transmit();
    port_.owner().port_activated(port_);
  } else {
    discard_queued_data();
  }
  // The other end needs the first limits, which a real port would repeat all the time.
  if (port_.state() >= PortState::kArmed && external_ == nullptr) {
    send_flow_control(operational_vls(port_));
  }
}

void Egress::link_lost() {
  updates_due_ = 0;
  load_messages_.clear();
  while (!management_queue_.empty()) {
    refuse(management_queue_.pop(), PortCounter::kInactiveDiscards);
  }
  has_management_ = false;
  discard_queued_data();
}

void Egress::discard_queued_data() {
  queued_ = 0;
  restart_head_timer();
  end_stall(port_.calendar().now());
  for (std::uint8_t vl = 0; vl < lane_count_; ++vl) {
    while (!lane_of(Vl{vl}).empty()) {
      refuse(lane_of(Vl{vl}).pop(), PortCounter::kInactiveDiscards);
    }
  }
}

void Egress::restart_head_timer() {
  if (head_timer_) {
    head_timer_->cancel();
  }
  discarding_ = 0;
  head_timer_wanted_ = port_.policy().hoq_life <= HeadOfQueueTimer::kLongestLifeCode;
  if (head_timer_wanted_ && queued_ != 0) {
    start_head_timer();
  }
}

void Egress::start_head_timer() {
  if (!head_timer_) {
    head_timer_ = std::make_unique<HeadOfQueueTimer>(*this);
  }
  head_timer_->start();
}

void Egress::end_stall(Picoseconds time) {
  if (stalled_since_ != kNever) {
    time_stalled_ += std::max(time, stalled_since_) - stalled_since_;
    if (lane_count_ > 1) [[unlikely]] {
      port_.lane_counters().set_stalled(0, time);
    }
    stalled_since_ = kNever;
  }
}

Picoseconds Egress::time_stalled() const {
  if (external_ != nullptr) {
    return external_->time_stalled();
  }
  const Picoseconds now = port_.calendar().now();
  return time_stalled_ + (now - std::min(stalled_since_, now));
}

}  // namespace verbena::link
