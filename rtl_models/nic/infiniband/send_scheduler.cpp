#include "verbena/rtl_models/nic/infiniband/send_scheduler.hpp"

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/nic/congestion/rate_limiter.hpp"
#include "verbena/rtl_models/nic/prefetcher.hpp"

namespace verbena::chip {

using sim::Packet;

SendScheduler::SendScheduler(NicResources& nic, Loopback& loopback, bool fabric_reorders)
    : Scheduler(nic.context, &nic.chip.port(kManagementPort), nic.straps.out_of_order,
                fabric_reorders),
      nic_(nic),
      loopback_(loopback),
      first_ack_input_(nic.inputs.reserve(kAckInputs, *this)) {}

void SendScheduler::wake(QueuePair& qp) {
  if (!std::exchange(qp.turn.waiting, true)) {
    Lane& lane = lane_of(qp.context().port, qp.turn.sl);
    lane.ready.push_back(&qp);
    activate(lane);
  }
}

SendScheduler::Lane& SendScheduler::lane_of(PortNumber port, Sl sl) {
  const auto fits = [&](const auto& lane) { return lane->port == port && lane->sl == sl; };
  if (latest_lane_ == nullptr || !fits(latest_lane_)) {
    auto found = std::ranges::find_if(lanes_, fits);
    if (found == lanes_.end()) {
      found = lanes_.insert(found,
                            std::make_unique<Lane>(Lane{port, sl, nic_.inputs.reserve(1, *this)}));
    }
    latest_lane_ = found->get();
  }
  return *latest_lane_;
}

void SendScheduler::activate(Lane& lane) {
  if (!std::exchange(lane.busy, true)) {
    serve_at(lane, context().calendar.now());
  }
}

void SendScheduler::serve_at(Lane& lane, Picoseconds time) {
  context().calendar.at<&SendScheduler::serve, &NicPrefetcher::serve>(
      std::max(time, context().calendar.now()), this, &lane);
}

void SendScheduler::serve(Lane* lane) {
  if (lane->current.qp != nullptr) {
    end_turn(*lane);
  }
  if (!lane->made.empty()) {
    const QpPacket made = lane->made.front();
    lane->made.pop_front();
    return start(*lane, made);
  }
  while (!lane->ready.empty()) {
    QueuePair& qp = *lane->ready.front();
    lane->ready.pop_front();
    if (qp.context().port != lane->port) {
      rejoin(&qp);
      continue;
    }
    qp.turn.waiting = false;
    Packet* const packet = qp.next_packet();
    if (packet == nullptr) {
      continue;
    }
    // Each datagram has an SL of its own, and the last is the best guess at the next.
    qp.turn.sl = packet->sl;
    qp.turn.waiting = true;
    // A QP that congestion control holds waits with its packet, and the lane goes on with the
    // others.
    if (nic_.rate_limiter != nullptr &&
        nic_.rate_limiter->hold(port(lane->port), *packet, [this, &qp](Packet& held) {
          pass_to_lane({&qp, &held});
        })) {
      continue;
    }
    if (packet->sl == lane->sl) {
      return start(*lane, {&qp, packet});
    }
    pass_to_lane({&qp, packet});
  }
  lane->busy = false;
}

// The QP rejoins only now, behind those that woke while its packet was leaving. Under a static rate
// it first sits out the inter-packet delay.
void SendScheduler::end_turn(Lane& lane) {
  QueuePair& qp = *std::exchange(lane.current, {}).qp;
  qp.packet_left(lane.end);
  if (const std::uint32_t limit = wire::sa::nominal_mbps(qp.turn.static_rate); limit != 0)
      [[unlikely]] {
    const regs::port::PhyStatus& link = port(lane.port).registers().phy_status;
    if (const std::uint32_t line = wire::sa::nominal_mbps(LinkRate{link.width, link.speed});
        limit < line) {
      const Picoseconds period{(lane.end - lane.start).count * line / limit};
      return context().calendar.at<&SendScheduler::rejoin>(
          std::max(sim::edge_before(lane.start + period), context().calendar.now()), this, &qp);
    }
  }
  rejoin(&qp);
}

void SendScheduler::rejoin(QueuePair* qp) {
  qp->turn.waiting = false;
  // An empty QP that kept a place would jump the queue with its next message.
  if (qp->wants_turn()) {
    wake(*qp);
  }
}

void SendScheduler::pass_to_lane(QpPacket made) {
  Lane& lane = lane_of(made.qp->context().port, made.packet->sl);
  lane.made.push_back(made);
  activate(lane);
}

void SendScheduler::start(Lane& lane, QpPacket made) {
  lane.current = made;
  if (nic_.bus.is_limited() || nic_.straps.message_interval > Picoseconds{}) {
    if (const Picoseconds time = fetch(made); time > context().calendar.now()) {
      return context().calendar.at<&SendScheduler::stage>(time, this, &lane);
    }
  }
  stage(&lane);
}

// A request's descriptor is charged to its first packet, and its completion to its last.
Picoseconds SendScheduler::fetch(QpPacket made) {
  constexpr std::uint32_t kDescriptor = pcie::Transfer::kDescriptorBytes;
  const Packet& packet = *made.packet;
  const bool is_request = !wire::is_response(packet.opcode);
  if (is_request && wire::ends_message(packet.opcode)) {
    nic_.bus.book_write(context().calendar.now(), {.control = kDescriptor});
  }
  const bool is_first = is_request && wire::starts_message(packet.opcode);
  const Picoseconds fetched_at =
      nic_.bus.book_read(made.qp->turn.data_at, {packet.payload_bytes, is_first ? kDescriptor : 0});
  return is_first ? message_rate_.book(std::max(fetched_at, context().calendar.now()),
                                       nic_.straps.message_interval)
                  : fetched_at;
}

void SendScheduler::stage(Lane* lane) {
  Packet& packet = *lane->current.packet;
  link::Port& out = port(lane->port);
  const bool to_itself = out.has_lid(packet.dlid);
  if (to_itself || (is_multicast(packet.dlid) && loopback_.has_members(packet.dlid))) {
    Packet& local = to_itself ? packet : context().packets.take() = packet;
    ++(to_itself ? nic_.tally.sent : nic_.tally.copied);
    local.is_data = true;
    local.input = raw(lane->port);
    local.sent_at = context().calendar.now();
    local.tail_at = local.sent_at + out.time_on_wire(local.bytes);
    loopback_.loop_back(local);
  }
  if (to_itself) {
    lane->start = packet.sent_at;
    lane->end = packet.tail_at;
    serve_at(*lane, std::max(packet.tail_at, packet.sent_at + sim::kCycle));
  } else {
    if (packet.tag == kNoTag && raw(lane->current.qp->number()) < raw(kFirstLightQp)) {
      nic_.programs_bytes_sent += packet.payload_bytes;
    }
    packet.input = lane->input;
    out.egress().send(packet, PortNumber{});
  }
}

void SendScheduler::send_acknowledgement(link::Port& port, Packet& packet, QueuePair* waiter) {
  if (port.has_lid(packet.dlid)) {
    packet.input = raw(port.number());
    packet.tail_at = context().calendar.now();
    loopback_.loop_back(packet);
    if (waiter != nullptr) {
      waiter->acknowledgement_left();
    }
    return;
  }
  if (waiter != nullptr) {
    waiting_acks_.push_back({waiter, &packet});
  }
  packet.input = static_cast<std::uint16_t>(first_ack_input_ + acks_++ % kAckInputs);
  port.egress().send(packet, PortNumber{});
}

void SendScheduler::packet_left(link::Port& port, const Packet& packet, Picoseconds start,
                                Picoseconds end, bool refused) {
  if (static_cast<unsigned>(packet.input - first_ack_input_) < kAckInputs) {
    // ACKs leave nearly in order, so the search is short.
    // NOLINTNEXTLINE(modernize-loop-convert): a Ring has no iterators
    for (std::size_t index = 0; index < waiting_acks_.size(); ++index) {
      if (waiting_acks_[index].packet == &packet) {
        waiting_acks_[index].qp->acknowledgement_left();
        waiting_acks_[index] = waiting_acks_.front();
        return waiting_acks_.pop_front();
      }
    }
    return;
  }
  Lane& lane = lane_of(port.number(), packet.sl);
  lane.start = start;
  lane.end = end;
  // The next packet is then queued in time for the arbitration that follows this one.
  serve_at(lane, refused ? std::max(end, start + sim::kCycle) : sim::edge_before(end));
}

}  // namespace verbena::chip
