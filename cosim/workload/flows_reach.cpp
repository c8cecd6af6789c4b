// Which of its destinations each sender of a flow can reach, and how.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/workload/flows.hpp"

namespace verbena::platform {
namespace {

// The pairs of one flow that cannot talk.
struct PairsLeftOut {
  std::uint64_t count = 0;
  NodeIndex first_from{};
  NodeIndex first_to{};

  void add(NodeIndex from, NodeIndex to, std::uint64_t pairs) {
    if (count == 0) {
      first_from = from;
      first_to = to;
    }
    count += pairs;
  }

  report::Finding finding(const formats::Topology& topology, const formats::Flow& flow,
                          std::string_view cause) const {
    return {.kind = "unreachable",
            .text = fmt::format("Flow {} leaves out {}, {} {} to {}: {}.", flow.name,
                                report::counted(count, "pair of hosts", "pairs of hosts"),
                                count == 1 ? "from" : "such as", topology[first_from].name,
                                topology[first_to].name, cause),
            .flows = {flow.name}};
  }
};

// What the senders of one kind have in common.
struct Reach {
  std::span<const Lid> granted;
  std::vector<NodeIndex> first_refused;  // two, as one may be the sender itself
};

}  // namespace

traffic::Path Flows::path(const Flow& flow, PortRef sender, Lid destination) const {
  if (flow.paths) {
    return *flow.paths->find(sender.node, flow.host_at.at(destination));
  }
  const traffic::Profile& profile = flow.spec.profile;
  const auto& pkey = profile.query.pkey;
  return {
      profile.sl, platform_.scenario().fabric.mtu,
      static_cast<std::uint8_t>(pkey ? platform_.port(sender).find_pkey(*pkey).value_or(0) : 0)};
}

void Flows::keep_to_paths(Flow& flow) {
  std::map<NodeIndex, Reach> by_kind;
  PairsLeftOut left_out;
  for (Sender& sender : flow.senders) {
    const NodeIndex host = sender.port.node;
    const auto [entry, is_new] = by_kind.try_emplace(flow.paths->kind_of(host));
    Reach& reach = entry->second;
    if (is_new) {
      std::vector<Lid>& granted = reachable_lids_.emplace_back();
      for (const Lid lid : sender.destinations.lids) {
        if (const traffic::Path* found = flow.paths->find(host, flow.host_at.at(lid))) {
          granted.push_back(lid);
          flow.sls.set(raw(found->sl));
        } else if (reach.first_refused.size() < 2) {
          reach.first_refused.push_back(flow.host_at.at(lid));
        }
      }
      reach.granted = granted;
    }
    sender.reachable = {reach.granted, {}, sender.destinations.first};
    if (const traffic::Place own = sender.destinations.own_place) {
      const auto place = std::ranges::find(reach.granted, sender.destinations.lids[*own]);
      if (place != reach.granted.end()) {
        sender.reachable.own_place = place - reach.granted.begin();
      }
    }
    if (const std::size_t missing = sender.destinations.size() - sender.reachable.size()) {
      left_out.add(host, reach.first_refused[reach.first_refused[0] == host ? 1 : 0], missing);
    }
  }
  if (left_out.count > 0) {
    path_findings_.push_back(left_out.finding(
        platform_.topology(), flow.spec,
        flow.paths->met_silence()
            ? "the subnet administrator did not answer all path queries, which travel on SL0"
            : "the subnet administrator grants no path, and `verbena qos explain` tells why"));
  }
}

// A multicast asks for no path. Its receivers drop what has a P_Key that they lack.
void Flows::keep_to_partition(Flow& flow) {
  const auto& wanted = flow.spec.profile.query.pkey;
  std::map<PKey, std::vector<NodeIndex>> deaf_to;
  PairsLeftOut left_out;
  for (Sender& sender : flow.senders) {
    const link::Port& port = platform_.port(sender.port);
    const auto index = wanted ? port.find_pkey(*wanted) : 0;
    const PKey key = index ? port.pkey_at(*index) : PKey{};
    if (!index) {
      sender.reachable = {};
    }
    const auto [entry, is_new] = deaf_to.try_emplace(key);
    std::vector<NodeIndex>& deaf = entry->second;
    if (is_new) {
      std::ranges::copy_if(flow.spec.to, std::back_inserter(deaf), [&](NodeIndex host) {
        const auto there = active_port(host);
        return there && (!index || !platform_.port(*there).find_pkey(key));
      });
    }
    const NodeIndex host = sender.port.node;
    if (const std::size_t pairs = deaf.size() - std::ranges::count(deaf, host)) {
      left_out.add(host, deaf[deaf[0] == host ? 1 : 0], pairs);
    }
  }
  if (left_out.count > 0) {
    path_findings_.push_back(left_out.finding(
        platform_.topology(), flow.spec,
        "they are not both in the partition of its P_Key, or neither is a full member"));
  }
}

}  // namespace verbena::platform
