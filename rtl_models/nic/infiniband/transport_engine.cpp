#include "verbena/rtl_models/nic/infiniband/transport_engine.hpp"

#include <algorithm>

namespace verbena::chip {

using sim::Packet;

TransportEngine::TransportEngine(sim::Context& context, Chip& chip, Tally& tally,
                                 SendEngine& sender, ReceiveEngine& receiver)
    : context_(context),
      tally_(tally),
      receiver_(receiver),
      scheduler_(context, chip, tally, sender, *this) {}

void TransportEngine::create(Qpn qp, QpType type, QueuePairHost& host) {
  if (closed_.empty()) {
    closed_.push_back(all_.emplace_back(std::make_unique<QueuePair>(scheduler_)).get());
  }
  closed_.back()->open(qp, type, host);
  open_[qp] = closed_.back();
  closed_.pop_back();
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
  context_.calendar.at<&TransportEngine::doorbell_arrived>(
      context_.calendar.now() + receiver_.bus().latency, this, qp);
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

void TransportEngine::add_flow(const SendQueueSetup& setup, WorkSource& source) {
  flows_.push_back(std::make_unique<RcFlow>(scheduler_, setup, source));
  context_.calendar.at<&RcFlow::resume>(context_.calendar.now() + receiver_.bus().latency,
                                        flows_.back().get());
}

void TransportEngine::port_activated(const link::Port& port) {
  for (const auto& flow : flows_) {
    flow->port_activated(port);
  }
}

void TransportEngine::reset() {
  for (const auto& qp : all_) {
    qp->break_down();
  }
}

void TransportEngine::loop_back(Packet& packet) {
  context_.calendar.at<&TransportEngine::looped_back>(packet.tail_at, this, &packet);
}

// The packet keeps its credits until the bus has taken it, which is how a slow host pushes back.
void TransportEngine::receive(Packet& packet) {
  if (receiver_.bus().rate) {
    context_.calendar.at<&TransportEngine::cross_bus>(
        receiver_.book_bus(packet.tail_at, packet.payload_bytes), this, &packet);
  } else {
    cross_bus(&packet);
  }
}

void TransportEngine::cross_bus(Packet* packet) {
  link::Port::release(std::exchange(packet->hold, {}), context_.packets);
  context_.calendar.at<&TransportEngine::deliver>(context_.calendar.now() + receiver_.bus().latency,
                                                  this, packet);
}

void TransportEngine::deliver(Packet* packet) {
  link::Port& port = scheduler_.port(static_cast<PortNumber>(packet->input));
  bool used = false;
  if (!is_multicast(packet->dlid)) {
    used = port.has_lid(packet->dlid) && offer(packet->destination_qp, *packet, port);
  } else if (const auto group = groups_.find(packet->dlid);
             group != groups_.end() && packet->global && packet->destination_qp == kMulticastQp) {
    for (const Member& member : group->second) {
      used = (member.group == packet->dgid && offer(member.qp, *packet, port)) || used;
    }
  }
  if (packet->is_data && used) {
    ++tally_.delivered;
  } else if (packet->is_data) {
    const bool has_no_member = is_multicast(packet->dlid) && !has_members(packet->dlid);
    tally_.count_drop(port.number(),
                      has_no_member ? link::DropReason::kNoMember : link::DropReason::kRejected,
                      *packet);
  }
  context_.packets.give_back(*packet);
}

bool TransportEngine::offer(Qpn qp, const Packet& packet, link::Port& port) {
  const auto found = open_.find(qp);
  return found != open_.end() && found->second->receive(packet, port);
}

}  // namespace verbena::chip
