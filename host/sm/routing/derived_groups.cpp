#include "verbena/host/sm/routing/derived_groups.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "verbena/host/sm/routing/adaptive_builder.hpp"
#include "verbena/host/sm/routing/channel_dependencies.hpp"

namespace verbena::sm {
namespace {

// The given tables, as routes through the graph.
class FixedRoutes {
 public:
  FixedRoutes(const SwitchGraph& graph, const LinearTables& tables)
      : graph_(graph), tables_(tables), link_at_(graph.size()) {
    for (SwitchIndex from = 0; from < graph.size(); ++from) {
      for (const LinkIndex link : graph.switches[from].links) {
        link_at_[from].resize(raw(graph.links[link].port));
        link_at_[from].emplace_back(link);
      }
    }
  }

  PortNumber port(SwitchIndex from, Lid lid) const {
    const LinearTable& table = tables_[raw(graph_.switches[from].node)];
    return raw(lid) < table.size() ? table[raw(lid)] : kNoPort;
  }

  // Nothing if the entry does not lead to another switch.
  std::optional<LinkIndex> exit(SwitchIndex from, Lid lid) const {
    const unsigned number = raw(port(from, lid));
    return number < link_at_[from].size() ? link_at_[from][number] : std::nullopt;
  }

  // Those that the switch delivers to its hosts.
  std::vector<Lid> host_lids(SwitchIndex target) const {
    std::vector<Lid> lids;
    for (const SwitchGraph::Destination& end : graph_.switches[target].destinations) {
      for (unsigned offset = 0; end.host && offset < end.lid_count; ++offset) {
        if (const auto lid = static_cast<Lid>(raw(end.lid) + offset);
            port(target, lid) == end.port) {
          lids.push_back(lid);
        }
      }
    }
    return lids;
  }

  // Calls `visit` once with each link that carries some host's packets for the LID.
  template <class Visitor>
  void for_each_used_link(Lid lid, Visitor visit) const {
    std::vector<bool> seen(graph_.size());
    for (SwitchIndex source = 0; source < graph_.size(); ++source) {
      for (SwitchIndex at = source; graph_.switches[source].hosts != 0 && !seen[at];) {
        seen[at] = true;
        if (const auto link = exit(at, lid)) {
          visit(*link);
          at = graph_.links[*link].to;
        }
      }
    }
  }

  // By switch. It is kUnreachable where the route loops or ends short of the target.
  std::vector<Hops> lengths(SwitchIndex target, Lid lid) const {
    std::vector<Hops> length(graph_.size(), kUnreachable);
    std::vector<bool> seen(graph_.size());
    length[target] = 0;
    seen[target] = true;
    std::vector<SwitchIndex> path;
    for (SwitchIndex source = 0; source < graph_.size(); ++source) {
      SwitchIndex at = source;
      while (!seen[at]) {
        seen[at] = true;
        path.push_back(at);
        const auto link = exit(at, lid);
        at = link ? graph_.links[*link].to : at;
      }
      for (; !path.empty(); path.pop_back()) {
        length[path.back()] = std::min(length[at] + 1, kUnreachable);
        at = path.back();
      }
    }
    return length;
  }

  // As ChannelDependencies takes them.
  std::vector<PortMask> dependencies() const {
    std::vector<PortMask> awaited(graph_.links.size());
    for (SwitchIndex target = 0; target < graph_.size(); ++target) {
      for (const Lid lid : host_lids(target)) {
        for_each_used_link(lid, [&](LinkIndex link) {
          if (const auto next = exit(graph_.links[link].to, lid)) {
            awaited[link].set(raw(graph_.links[*next].port));
          }
        });
      }
    }
    return awaited;
  }

 private:
  const SwitchGraph& graph_;
  const LinearTables& tables_;
  std::vector<std::vector<std::optional<LinkIndex>>> link_at_;  // by switch and port
};

// Finds the groups for the hosts of one switch. They share a group at each other switch, because a
// switch has few groups.
class TargetGroups {
 public:
  TargetGroups(const SwitchGraph& graph, const FixedRoutes& routes, SwitchIndex target)
      : graph_(graph), routes_(routes), lids_(routes.host_lids(target)), switches_(graph.size()) {
    std::vector<bool> is_used(graph.links.size());
    for (const Lid lid : lids_) {
      const std::vector<Hops> lengths = routes.lengths(target, lid);
      for (SwitchIndex from = 0; from < graph.size(); ++from) {
        switches_[from].length = std::max(switches_[from].length, lengths[from]);
        if (const auto link = routes.exit(from, lid)) {
          switches_[from].exits.set(raw(graph.links[*link].port));
        }
      }
      routes.for_each_used_link(lid, [&](LinkIndex link) {
        if (!is_used[link]) {
          is_used[link] = true;
          switches_[graph.links[link].to].fixed_inputs.push_back(link);
        }
      });
    }
    switches_[target].takes_diverted = true;
  }

  void add_to(AdaptiveBuilder& builder, ChannelDependencies& dependencies) {
    for (const SwitchIndex from : in_use_nearest_first()) {
      const PortMask ports = safe_ports(from, dependencies);
      const PortGroup group = builder.group(from, ports);
      for (const Lid lid : lids_) {
        builder.table(from).by_lid[raw(lid)] =
            ports[raw(routes_.port(from, lid))] ? group : kNoGroup;
      }
    }
  }

 private:
  struct Switch {
    Hops length = 0;  // of the longest of its fixed routes
    PortMask exits;   // the fixed ones, and then its group too
    std::vector<LinkIndex> fixed_inputs;
    bool takes_diverted = false;  // all its exits are safe for a packet that left its fixed route
  };

  // Leaves out the switches that no packet can reach. Their dependencies would only bar others.
  std::vector<SwitchIndex> in_use_nearest_first() const {
    std::vector<std::pair<Hops, SwitchIndex>> by_length;
    for (SwitchIndex index = 0; index < graph_.size(); ++index) {
      if (const Hops length = switches_[index].length; length != 0 && length != kUnreachable) {
        by_length.emplace_back(length, index);
      }
    }
    std::ranges::sort(by_length);
    std::vector<SwitchIndex> in_use;
    std::vector<bool> is_next_hop(graph_.size());
    for (; !by_length.empty(); by_length.pop_back()) {
      const auto [length, from] = by_length.back();
      if (is_next_hop[from] || graph_.switches[from].hosts != 0 ||
          !switches_[from].fixed_inputs.empty()) {
        in_use.push_back(from);
        for (const LinkIndex link : graph_.switches[from].links) {
          if (const SwitchIndex next = graph_.links[link].to; switches_[next].length < length) {
            is_next_hop[next] = true;
          }
        }
      }
    }
    std::ranges::reverse(in_use);
    return in_use;
  }

  // Each leads to a switch whose routes are shorter, so no packet can loop.
  PortMask safe_ports(SwitchIndex from, ChannelDependencies& dependencies) {
    Switch& here = switches_[from];
    PortMask ports;
    for (const LinkIndex link : graph_.switches[from].links) {
      const Switch& next = switches_[graph_.links[link].to];
      ports[raw(graph_.links[link].port)] = next.takes_diverted && next.length < here.length &&
                                            dependencies.admit(link, next.exits) == next.exits;
    }
    here.takes_diverted = (here.exits & ~ports).none();
    for (const LinkIndex link : here.fixed_inputs) {
      ports = dependencies.admit(link, ports);
    }
    here.exits |= ports;
    return ports;
  }

  const SwitchGraph& graph_;
  const FixedRoutes& routes_;
  std::vector<Lid> lids_;
  std::vector<Switch> switches_;
};

}  // namespace

AdaptiveTables derive_groups(const Subnet& subnet, const LinearTables& tables,
                             WarningLog& warnings) {
  const SwitchGraph graph(subnet);
  const FixedRoutes routes(graph, tables);
  ChannelDependencies dependencies(graph, routes.dependencies());
  if (dependencies.has_cycle()) {
    warnings.add(
        "the routes have credit loops, or avoid them only by their VLs; adaptive routing diverts "
        "no packet along those loops, so it may gain little");
  }
  AdaptiveBuilder builder(graph);
  for (SwitchIndex target = 0; target < graph.size(); ++target) {
    if (graph.switches[target].hosts != 0) {
      TargetGroups(graph, routes, target).add_to(builder, dependencies);
    }
  }
  return std::move(builder).finish();
}

}  // namespace verbena::sm
