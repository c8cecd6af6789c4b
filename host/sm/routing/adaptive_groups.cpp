#include "verbena/host/sm/routing/adaptive_groups.hpp"

#include <algorithm>
#include <memory>

#include "verbena/host/sm/routing/paths.hpp"

namespace verbena::sm {
namespace {

// The switch's tables with only its rank and the ports below it.
std::vector<AdaptiveTable> ranked_tables(const SwitchGraph& graph) {
  std::vector<SwitchIndex> leaves;
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    if (graph.switches[index].hosts != 0) {
      leaves.push_back(index);
    }
  }
  const std::vector<Hops> height = graph.distances(leaves);
  std::vector<AdaptiveTable> tables(graph.size());
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    AdaptiveTable& table = tables[index];
    table.rank = static_cast<SwitchRank>(std::min<Hops>(height[index], UINT8_MAX));
    table.by_lid.resize(raw(graph.top_lid) + 1U);
    PortMask& below = table.groups.emplace_back();
    for (const LinkIndex link : graph.switches[index].links) {
      below[raw(graph.links[link].port)] = height[graph.links[link].to] < height[index];
    }
  }
  return tables;
}

// When the switch has no group left, the LIDs keep their fixed ports.
PortGroup group_for(AdaptiveTable& table, const PortMask& ports) {
  const auto number = static_cast<std::size_t>(
      std::find(table.groups.begin() + 1, table.groups.end(), ports) - table.groups.begin());
  if (number == kPortGroups || ports.none()) {
    return kNoGroup;
  }
  if (number == table.groups.size()) {
    table.groups.push_back(ports);
  }
  return static_cast<PortGroup>(number);
}

void add_target(const SwitchGraph& graph, SwitchIndex target, const Paths& paths,
                std::vector<AdaptiveTable>& tables) {
  for (SwitchIndex from = 0; from < graph.size(); ++from) {
    PortMask ports;
    for (const LinkIndex link : paths.exits[from]) {
      ports.set(raw(graph.links[link].port));
    }
    const PortGroup group = group_for(tables[from], ports);
    for (const SwitchGraph::Destination& end : graph.switches[target].destinations) {
      if (end.host) {
        std::fill_n(&tables[from].by_lid[raw(end.lid)], end.lid_count, group);
      }
    }
  }
}

}  // namespace

AdaptiveTables group_exits(const Subnet& subnet, Routing routing) {
  const SwitchGraph graph(subnet);
  const auto finder = routing == Routing::kMinHop
                          ? std::unique_ptr<PathFinder>(std::make_unique<ShortestPaths>(graph))
                          : std::make_unique<UpDownPaths>(graph);
  std::vector<AdaptiveTable> tables = ranked_tables(graph);
  for (SwitchIndex target = 0; target < graph.size(); ++target) {
    if (graph.switches[target].hosts != 0) {
      add_target(graph, target, finder->towards(target), tables);
    }
  }
  AdaptiveTables by_node(subnet.nodes.size());
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    by_node[raw(graph.switches[index].node)] = std::move(tables[index]);
  }
  return by_node;
}

}  // namespace verbena::sm
