#include "verbena/rtl_models/nic/infiniband/transport_engine.hpp"

#include <algorithm>
#include <utility>

namespace verbena::chip {

using link::DropReason;
using sim::Packet;

namespace {

bool completes_receive(wire::Opcode opcode) {
  return wire::ends_message(opcode) && (wire::is_send(opcode) || wire::has_immediate(opcode));
}

}  // namespace

TransportEngine::TransportEngine(NicResources& nic, bool fabric_reorders)
    : nic_(nic), scheduler_(nic, *this, fabric_reorders) {}

// A closed QP whose last packet still waits at a port cannot be used again: its VL may never send.
void TransportEngine::create(Qpn qp, QpType type, QueuePairHost& host) {
  QueuePair* made = nullptr;
  if (!closed_.empty()) {
    made = closed_.front();
    closed_.pop_front();
  }
  if (made != nullptr && made->turn.waiting) {
    closed_.push_back(std::exchange(made, nullptr));
  }
  if (made == nullptr) {
    made = all_.emplace_back(std::make_unique<QueuePair>(scheduler_)).get();
  }
  made->open(qp, type, host);
  open_[qp] = made;
}

void TransportEngine::destroy(Qpn qp) {
  closed_.push_back(open_.at(qp));
  closed_.back()->close();
  open_.erase(qp);
  for (auto& [mlid, members] : groups_) {
    std::erase_if(members, [qp](const Member& member) { return member.qp == qp; });
  }
  std::erase_if(groups_, [](const auto& group) { return group.second.empty(); });
}

void TransportEngine::ring_doorbell(Qpn qp) {
  sim::Calendar& calendar = nic_.context.calendar;
  calendar.at<&TransportEngine::doorbell_arrived>(calendar.now() + nic_.bus.request_delay(), this,
                                                  qp);
}

void TransportEngine::doorbell_arrived(Qpn qp) {
  if (const auto found = open_.find(qp); found != open_.end()) {
    found->second->doorbell_arrived();
  }
}

void TransportEngine::attach(Qpn qp, Lid mlid, Gid group) {
  std::vector<Member>& members = groups_[mlid];
  if (std::ranges::find(members, Member{group, qp}) == members.end()) {
    members.push_back({group, qp});
  }
}

bool TransportEngine::detach(Qpn qp, Lid mlid, Gid group) {
  const bool was_attached = std::erase(groups_[mlid], Member{group, qp}) > 0;
  if (groups_[mlid].empty()) {
    groups_.erase(mlid);
  }
  return was_attached;
}

void TransportEngine::enable_light_contexts(const LightRange& range) {
  light_range_ = range;
  light_requesters_.resume();
}

void TransportEngine::reset() {
  for (const auto& qp : all_) {
    qp->break_down();
  }
  light_range_.reset();
  light_responders_.leave_all_groups();
}

Qpn TransportEngine::sender_of(const Packet& packet) const {
  if (packet.is_datagram()) {
    return packet.source_qp;
  }
  const auto found = open_.find(packet.destination_qp);
  return found != open_.end() ? found->second->context().peer : packet.destination_qp;
}

void TransportEngine::loop_back(Packet& packet) {
  nic_.context.calendar.at<&TransportEngine::looped_back>(packet.tail_at, this, &packet);
}

// The packet keeps its credits until the host has taken it, which is how a slow host pushes back.
void TransportEngine::receive(Packet& packet) {
  sim::Calendar& calendar = nic_.context.calendar;
  pcie::Transfer transfer{wire::is_acknowledgement(packet.opcode) ? 0U : packet.payload_bytes};
  if (nic_.bus.is_limited() && completes_receive(packet.opcode)) {
    // The NIC has fetched the receive request ahead of time, so that costs only bandwidth.
    transfer.control = pcie::Transfer::kDescriptorBytes;
    nic_.bus.book_read({}, {.control = transfer.control});
  }
  const bool starts_request =
      !wire::is_response(packet.opcode) && wire::starts_message(packet.opcode);
  const Picoseconds taken_at = nic_.bus.book_placement(
      starts_request ? message_rate_.book(packet.tail_at, nic_.straps.message_interval)
                     : packet.tail_at,
      transfer);
  if (taken_at > calendar.now() || packets_on_bus_ > 0) {
    // A slow host slows every queue that leads to it, and each of those can make a packet late.
    constexpr std::int64_t kQueuesBehind = 8;
    scheduler_.loss_detector().observe((taken_at - calendar.now()) * kQueuesBehind, calendar.now());
    ++packets_on_bus_;
    return calendar.at<&TransportEngine::left_bus_queue>(std::max(taken_at, calendar.now()), this,
                                                         &packet);
  }
  cross_bus(&packet);
}

void TransportEngine::left_bus_queue(Packet* packet) {
  --packets_on_bus_;
  cross_bus(packet);
}

void TransportEngine::cross_bus(Packet* packet) {
  sim::Calendar& calendar = nic_.context.calendar;
  link::Ingress::release(std::exchange(packet->hold, {}), nic_.context.packets);
  // A read or an atomic needs the host's memory to answer, and later packets must not overtake it.
  const bool reads = wire::operation_of(packet->opcode) == wire::Operation::kReadRequest ||
                     wire::is_atomic(packet->opcode);
  const TransportStraps& straps = nic_.straps;
  const Picoseconds in_nic =
      straps.latency +
      (straps.engine_rate ? straps.engine_rate->time_for(packet->payload_bytes) : Picoseconds{});
  last_execution_at_ =
      std::max(last_execution_at_,
               calendar.now() + in_nic + (reads ? nic_.bus.round_trip() : nic_.bus.latency()));
  calendar.at<&TransportEngine::execute>(last_execution_at_, this, packet);
}

void TransportEngine::execute(Packet* packet) {
  link::Port& port = scheduler_.port(static_cast<PortNumber>(packet->input));
  const std::optional<DropReason> drop = dispatch(*packet, port);
  if (packet->is_data && drop) {
    nic_.tally.count_drop(port.number(), *drop, *packet);
  } else if (packet->is_data) {
    ++nic_.tally.delivered;
  }
  nic_.context.packets.give_back(*packet);
}

std::optional<DropReason> TransportEngine::dispatch(const Packet& packet, link::Port& port) {
  if (is_multicast(packet.dlid)) {
    return dispatch_multicast(packet, port);
  }
  if (!port.has_lid(packet.dlid)) {
    return DropReason::kWrongAddress;
  }
  bool used = false;
  if (!light_range_ || !light_range_->holds(packet.destination_qp)) {
    used = offer(packet.destination_qp, packet, port);
  } else if (!wire::is_response(packet.opcode)) {
    used = light_responders_.receive(packet, port);
  } else if (QueuePair* requester = light_requesters_.find(packet)) {
    used = requester->receive(packet, port);
  }
  return used ? std::nullopt : std::optional(DropReason::kRejected);
}

std::optional<DropReason> TransportEngine::dispatch_multicast(const Packet& packet,
                                                              link::Port& port) {
  const auto group = groups_.find(packet.dlid);
  const bool is_light_group = light_range_ && light_responders_.has_joined(packet.dlid);
  if (group == groups_.end() && !is_light_group) {
    return DropReason::kNoMember;
  }
  if (!packet.global || !packet.is_datagram() || packet.destination_qp != kMulticastQp) {
    return DropReason::kRejected;
  }
  bool used = is_light_group && light_responders_.receive(packet, port);
  if (group != groups_.end()) {
    for (const Member& member : group->second) {
      used = (member.group == packet.dgid && offer(member.qp, packet, port)) || used;
    }
  }
  return used ? std::nullopt : std::optional(DropReason::kRejected);
}

bool TransportEngine::offer(Qpn qp, const Packet& packet, link::Port& port) {
  const auto found = open_.find(qp);
  return found != open_.end() && found->second->receive(packet, port);
}

}  // namespace verbena::chip
