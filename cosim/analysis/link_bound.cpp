#include "verbena/cosim/analysis/link_bound.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

namespace verbena::platform {

LinkBound::LinkBound(const Platform& platform, const formats::Job& job)
    : platform_(platform), job_(job) {
  const formats::Topology& topology = platform.topology();
  for (const NodeIndex host : job.hosts) {
    const auto port = topology[host].first_cabled_port();
    ranks_.push_back({.leaf = port ? topology[PortRef{host, *port}].peer->node : host});
  }
}

void LinkBound::add(const JobObserver::Posting& message) {
  RankLoads& from = ranks_[raw(message.from)];
  RankLoads& to = ranks_[raw(message.to)];
  const auto count = [&](Load RankLoads::*load) {
    (from.*load).out += message.wire_bytes;
    (to.*load).in += message.wire_bytes;
  };
  if (message.carrier == Carrier::kInterconnect) {
    count(&RankLoads::interconnect);
  } else if (message.carrier == Carrier::kFabric) {
    count(&RankLoads::link);
    if (from.leaf != to.leaf) {
      count(&RankLoads::beyond_leaf);
    }
  }
}

BitRate LinkBound::rate_of(PortRef port) const {
  return platform_.port(port).phy().usable_rate(platform_.topology().link_rate(port));
}

BitRate LinkBound::up_link_rate(NodeIndex leaf) const {
  const formats::Topology& topology = platform_.topology();
  BitRate sum;
  for (const PortRef port : topology.ports_of({leaf})) {
    if (const auto& peer = topology[port].peer; peer && topology[peer->node].is_switch()) {
      sum.gigabits_per_second += rate_of(port).gigabits_per_second;
    }
  }
  return sum;
}

report::JobBound LinkBound::bound() const {
  const formats::Topology& topology = platform_.topology();
  report::JobBound found;
  const auto consider = [&](Load load, BitRate rate, const char* links, NodeIndex node) {
    if (rate.gigabits_per_second == 0) {
      return;  // two hosts without a switch have no up-links
    }
    if (const Picoseconds time = rate.time_for(std::max(load.out, load.in)); time > found.time) {
      found = {time, links + topology[node].name};
    }
  };
  std::map<NodeIndex, Load> by_leaf;
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    const RankLoads& loads = ranks_[rank];
    const NodeIndex host = job_.hosts[rank];
    if (const auto port = topology[host].first_cabled_port()) {
      consider(loads.link, rate_of({host, *port}), "the link of ", host);
    }
    consider(loads.interconnect, platform_.scenario().servers.interconnect.value_or(BitRate{}),
             "the interconnect of ", host);
    by_leaf[loads.leaf].out += loads.beyond_leaf.out;
    by_leaf[loads.leaf].in += loads.beyond_leaf.in;
  }
  for (const auto& [leaf, load] : by_leaf) {
    consider(load, up_link_rate(leaf), "the up-links of ", leaf);
  }
  return found;
}

}  // namespace verbena::platform
