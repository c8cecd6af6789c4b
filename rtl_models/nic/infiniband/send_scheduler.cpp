#include "verbena/rtl_models/nic/infiniband/send_scheduler.hpp"

#include <algorithm>

#include "verbena/rtl_models/transport/queue_pair.hpp"

namespace verbena::chip {

using sim::Packet;

Scheduler::Scheduler(sim::Context& context, Chip& chip, Tally& tally, SendEngine& sender,
                     Loopback& loopback)
    : context_(context),
      ports_(&chip.port(kManagementPort)),
      tally_(tally),
      sender_(sender),
      loopback_(loopback),
      first_ack_input_(sender.reserve_inputs(kAckInputs)) {}

void Scheduler::wake(QueuePair& qp) {
  if (!std::exchange(qp.turn.waiting, true)) {
    open_lane(qp).ready.push_back(&qp);
  }
}

void Scheduler::wake_first(QueuePair& qp) {
  if (!std::exchange(qp.turn.waiting, true)) {
    open_lane(qp).ready.push_front(&qp);
  }
}

Scheduler::Lane& Scheduler::open_lane(const QueuePair& qp) {
  const PortNumber port = qp.context().port;
  const auto fits = [&](const auto& lane) { return lane->port == port && lane->sl == qp.turn.sl; };
  if (latest_lane_ == nullptr || !fits(latest_lane_)) {
    const auto found = std::ranges::find_if(lanes_, fits);
    latest_lane_ = found != lanes_.end() ? found->get()
                                         : lanes_
                                               .emplace_back(std::make_unique<Lane>(Lane{
                                                   port, qp.turn.sl, sender_.reserve_inputs(1)}))
                                               .get();
  }
  Lane& lane = *latest_lane_;
  if (!std::exchange(lane.busy, true)) {
    serve_at(lane, context_.calendar.now());
  }
  return lane;
}

void Scheduler::serve_at(Lane& lane, Picoseconds time) {
  context_.calendar.at<&Scheduler::serve, &Scheduler::prefetch_for_serve>(
      std::max(time, context_.calendar.now()), this, &lane);
}

void Scheduler::prefetch_for_serve(sim::PrefetchStep step, const Lane* lane) const {
  if (step == 0) {
    sim::prefetch(this);
    return sim::prefetch(lane->port, lane->released);
  }
  if (step == 1) {
    sim::prefetch_all(sender_);
    lane->ready.prefetch_back();
  }
  port(lane->port).prefetch_for_send(step - 1, lane->input);
  if (lane->served != nullptr) {
    lane->served->prefetch_for_request(step - 1);
  }
}

void Scheduler::serve(Lane* lane) {
  // It rejoins only now, behind those that woke while its packet was leaving.
  if (QueuePair* served = std::exchange(lane->served, nullptr)) {
    served->turn.waiting = false;
    served->packet_left();
    wake(*served);
  }
  if (!lane->released.empty()) {
    return start(*lane, lane->released.pop());
  }
  while (!lane->ready.empty()) {
    QueuePair& qp = *lane->ready.front();
    lane->ready.pop_front();
    qp.turn.waiting = false;
    if (qp.context().port != lane->port) {
      wake(qp);
    } else if (Packet* packet = qp.next_packet()) {
      // Each datagram has an SL of its own, and the last is the best guess at the next.
      qp.turn.sl = packet->sl;
      qp.turn.waiting = true;
      qp.turn.lane = lane;
      packet->input = lane->input;
      // A QP that is held waits with its packet, and the lane goes on with the others.
      if (!sender_.hold(port(lane->port), *packet, [this](Packet& ready) { release(&ready); })) {
        return start(*lane, *packet);
      }
    }
  }
  lane->busy = false;
}

void Scheduler::start(Lane& lane, Packet& packet) {
  lane.served = packet.origin;
  lane.waiting_for_bus = &packet;
  const Picoseconds time = sender_.book_bus(packet.payload_bytes);
  return time > context_.calendar.now() ? context_.calendar.at<&Scheduler::stage>(time, this, &lane)
                                        : stage(&lane);
}

void Scheduler::release(Packet* packet) {
  Lane& lane = *packet->origin->turn.lane;
  lane.released.push(*packet);
  if (!std::exchange(lane.busy, true)) {
    serve_at(lane, context_.calendar.now());
  }
}

void Scheduler::stage(Lane* lane) {
  Packet& packet = *lane->waiting_for_bus;
  link::Port& out = port(lane->port);
  const bool to_itself = out.has_lid(packet.dlid);
  if (to_itself || (is_multicast(packet.dlid) && loopback_.has_members(packet.dlid))) {
    Packet& local = to_itself ? packet : context_.packets.take() = packet;
    ++(to_itself ? tally_.sent : tally_.copied);
    local.is_data = true;
    local.input = raw(lane->port);
    local.sent_at = context_.calendar.now();
    local.tail_at = local.sent_at + out.time_on_wire(local.bytes);
    loopback_.loop_back(local);
  }
  if (to_itself) {
    packet.origin->turn.last_end = packet.tail_at;
    serve_at(*lane, std::max(packet.tail_at, packet.sent_at + sim::kCycle));
  } else {
    packet.staged = true;
    out.send(packet, PortNumber{});
  }
}

void Scheduler::send_ack(link::Port& port, Packet& packet) {
  if (port.has_lid(packet.dlid)) {
    packet.input = raw(port.number());
    packet.tail_at = context_.calendar.now();
    loopback_.loop_back(packet);
  } else {
    packet.input = static_cast<std::uint16_t>(first_ack_input_ + acks_++ % kAckInputs);
    port.send(packet, PortNumber{});
  }
}

// The port picks its next VL on the last edge before `end`, and this lane must be in the running.
void Scheduler::packet_gone(sim::Calendar& calendar, const Packet& packet, Picoseconds end) {
  QueuePair& qp = *packet.origin;
  qp.turn.last_end = end;
  calendar.at<&Scheduler::serve, &Scheduler::prefetch_for_serve>(
      std::max(sim::edge_before(end) - sim::kCycle, calendar.now()), &qp.scheduler(), qp.turn.lane);
}

// A refused packet takes its time too, or a QP whose packets are all refused would spin.
void Scheduler::packet_refused(const link::Port& port, const Packet& packet) {
  const Picoseconds end =
      context_.calendar.now() + std::max(port.time_on_wire(packet.bytes), sim::kCycle);
  packet.origin->turn.last_end = end;
  serve_at(*packet.origin->turn.lane, end);
}

}  // namespace verbena::chip
