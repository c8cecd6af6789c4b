#include "verbena/rtl_models/link/phy.hpp"

#include <bit>

#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/link/prefetcher.hpp"

namespace verbena::link {
namespace {

using sim::LinkFrame;

// Real training takes far longer, but nothing else depends on it.
constexpr Picoseconds kTrainingTime = microseconds(1);

std::optional<LinkRate> best_common_rate(sim::LinkOffer ours, sim::LinkOffer theirs) {
  const unsigned speeds = ours.speeds & theirs.speeds & ((1U << kLaneSpeeds.size()) - 1);
  std::optional<LinkRate> best;
  for (const LinkWidth width : kLinkWidths) {
    if (speeds != 0 && (ours.widths & theirs.widths & width_bit(width)) != 0) {
      best = {width, static_cast<LaneSpeed>(std::bit_width(speeds) - 1)};
    }
  }
  return best;
}

sim::LinkOffer offer_of(const Port& port) {
  return {port.registers().phy_control.widths, port.registers().phy_control.speeds};
}

// These two reach a direct peer, which may be in another partition.
struct PacketArrival {
  // It has all that the event needs, and so touches nothing of the peer.
  void operator()(Picoseconds time) const {
    sim::running_partition->wheel.add(time, action, ingress, sim::EventAction::pack(packet), input);
  }

  Ingress* ingress;
  sim::Packet* packet;
  const sim::EventAction* action;
  sim::InputId input;
};

struct FlowControlArrival {
  void operator()(Picoseconds /*time*/) const {
    peer->ingress().expect_flow_control_directly(update, head, tail);
  }
  void prefetch() const { Prefetcher::flow_control(*peer); }

  Port* peer;
  wire::FlowControl update;
  Picoseconds head;
  Picoseconds tail;
};

}  // namespace

LinkRate Phy::fastest_rate() const {
  const auto speed = [](const Training& training) { return training.rate.data_rate(); };
  return trainings_.empty() ? best_rate_ : std::ranges::max(trainings_, {}, speed).rate;
}

void Phy::set_cable(Picoseconds delay, Port* direct_peer) {
  cable_ps_ = static_cast<std::uint32_t>(delay.count);
  direct_peer_ = direct_peer;
  if (direct_peer != nullptr) {
    peer_timing_ = direct_peer->ingress().timing();
    const sim::PartitionId partition = direct_peer->calendar().partition();
    peer_partition_ =
        partition != port_.calendar().partition() ? std::optional(partition) : std::nullopt;
  }
}

void Phy::cable_pulled() {
  const Picoseconds last_head = port_.calendar().now() + Picoseconds{cable_ps_};
  offers_void_until_ = port_.ingress().timing().pipeline_end(last_head, last_head) + sim::kCycle;
  direct_peer_ = nullptr;
  signal_lost();
}

void Phy::send(sim::Packet& packet, Picoseconds start, Picoseconds end) {
  if (direct_peer_ == nullptr) {
    return send({.kind = LinkFrame::Kind::kPacket, .packet = &packet, .duration = end - start},
                start);
  }
  const Picoseconds cable{cable_ps_};
  packet.tail_at = end + cable;
  const Picoseconds time = peer_timing_.pipeline_end(start + cable, end + cable);
  const PacketArrival arrival{&direct_peer_->ingress(), &packet, peer_timing_.packet_action,
                              peer_timing_.input};
  peer_partition_
      ? port_.calendar().send_to(*peer_partition_, time, arrival)
      : port_.calendar().arrival_at(time, arrival.input, *arrival.action, arrival.ingress, &packet);
}

void Phy::send(wire::FlowControl update, Picoseconds start, Picoseconds end) {
  if (direct_peer_ == nullptr) {
    return send(
        {.kind = LinkFrame::Kind::kFlowControl, .flow_control = update, .duration = end - start},
        start);
  }
  const Picoseconds cable{cable_ps_};
  const FlowControlArrival arrival{direct_peer_, update, start + cable, end + cable};
  const Picoseconds time = peer_timing_.phy_end(arrival.head, arrival.tail);
  peer_partition_ ? port_.calendar().send_to(*peer_partition_, time, arrival) : arrival(time);
}

[[gnu::noinline]] void Phy::send(LinkFrame frame, Picoseconds start) {
  frame.port = port_.number();
  port_.owner().put_on_wire(frame, start);
}

void Phy::command(regs::port::PhyCommand command) {
  regs::port::PhyStatus& status = port_.registers().phy_status;
  if (port_.number() == kManagementPort) {
    status = {PhysicalState::kLinkUp, best_rate_.width, best_rate_.speed};
    return;
  }
  const PhysicalState next = command.poll ? PhysicalState::kPolling : PhysicalState::kDisabled;
  send({.kind = LinkFrame::Kind::kSignalLost}, port_.calendar().now());
  if (port_.link_up()) {
    lose_link(next);
  } else {
    status.state = next;
    start_polling();
  }
}

void Phy::start_polling() {
  if (port_.registers().phy_status.state == PhysicalState::kPolling) {
    port_.calendar().at<&Phy::poll>(port_.calendar().now() + kTrainingTime, this);
  }
}

void Phy::poll() {
  if (port_.registers().phy_status.state == PhysicalState::kPolling) {
    send_offer(LinkFrame::Kind::kPoll);
  }
}

void Phy::send_offer(LinkFrame::Kind kind) {
  send({.kind = kind, .offer = offer_of(port_)}, port_.calendar().now());
}

// A port that is up answers too. It may have come up on a reply that was under way when it
// restarted, and that restart has since taken the other end down.
void Phy::poll_arrived(sim::LinkOffer offer) {
  train(offer);
  if (port_.link_up() && port_.calendar().now() > offers_void_until_) {
    send_offer(LinkFrame::Kind::kPollReply);
  }
}

void Phy::reply_arrived(sim::LinkOffer offer) {
  train(offer);
}

void Phy::train(sim::LinkOffer offer) {
  regs::port::PhyStatus& status = port_.registers().phy_status;
  const auto rate = best_common_rate(offer_of(port_), offer);
  if (!rate || status.state != PhysicalState::kPolling ||
      port_.calendar().now() <= offers_void_until_) {
    return;
  }
  status = {PhysicalState::kLinkUp, rate->width, rate->speed};
  if (trainings_.empty() || trainings_.back().rate != *rate) {
    trainings_.push_back({*rate, port_.counters().bytes_sent()});
  }
  byte_time_ =
      static_cast<std::uint32_t>(usable_rate(*rate).time_for(1U << kByteTimeFraction).count);
  port_.owner().link_changed(port_);
}

void Phy::signal_lost() {
  if (port_.link_up()) {
    lose_link(PhysicalState::kPolling);
  }
}

void Phy::lose_link(PhysicalState next) {
  port_.registers().phy_status.state = next;
  port_.registers().link_control.state = PortState::kDown;
  port_.counters().add(PortCounter::kLinkDowned);
  port_.credit_block()->restart();
  port_.egress().link_lost();
  port_.owner().link_changed(port_);
  start_polling();
}

}  // namespace verbena::link
