#include "verbena/host/sm/routing/adaptive_groups.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "verbena/host/sm/routing/adaptive_builder.hpp"
#include "verbena/host/sm/routing/paths.hpp"

namespace verbena::sm {
namespace {

// `detours(from, target)` gives the ports of the longer ways.
template <class Detours>
void add_targets(const SwitchGraph& graph, PathFinder& finder, Detours detours,
                 AdaptiveBuilder& builder) {
  for (SwitchIndex target = 0; target < graph.size(); ++target) {
    if (graph.switches[target].hosts == 0) {
      continue;
    }
    const Paths& paths = finder.towards(target);
    for (SwitchIndex from = 0; from < graph.size(); ++from) {
      PortMask ports;
      for (const LinkIndex link : paths.exits[from]) {
        ports.set(raw(graph.links[link].port));
      }
      const PortMask longer = detours(from, target);
      const PortGroup group =
          builder.group(from, ports, longer.any() ? builder.group(from, longer) : kNoGroup);
      for (const SwitchGraph::Destination& end : graph.switches[target].destinations) {
        if (end.host) {
          std::fill_n(&builder.table(from).by_lid[raw(end.lid)], end.lid_count, group);
        }
      }
    }
  }
}

AdaptiveTables without_detours(const SwitchGraph& graph, PathFinder& finder) {
  AdaptiveBuilder builder(graph);
  const auto no_detours = [](SwitchIndex, SwitchIndex) { return PortMask{}; };
  add_targets(graph, finder, no_detours, builder);
  return std::move(builder).finish();
}

}  // namespace

AdaptiveTables group_exits(const Subnet& subnet, Routing routing) {
  const SwitchGraph graph(subnet);
  const auto finder = routing == Routing::kMinHop
                          ? std::unique_ptr<PathFinder>(std::make_unique<ShortestPaths>(graph))
                          : std::make_unique<UpDownPaths>(graph);
  return without_detours(graph, *finder);
}

AdaptiveTables group_exits(const Subnet& subnet, const Torus& torus) {
  const SwitchGraph graph(subnet);
  TorusPaths finder(graph, torus);
  return without_detours(graph, finder);
}

AdaptiveTables group_exits(const Subnet& subnet, const Dragonfly& dragonfly) {
  const SwitchGraph graph(subnet);
  AdaptiveBuilder builder(graph);
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    // Port 0 is among them, so even a switch without hosts has the group, and passes detours on.
    PortMask end_ports{1};
    for (const SwitchGraph::Destination& end : graph.switches[index].destinations) {
      end_ports.set(raw(end.port));
    }
    builder.table(index).detour_sources = builder.group(index, end_ports);
  }
  const auto to_third_groups = [&](SwitchIndex from, SwitchIndex target) {
    const std::vector<unsigned>& group_of = dragonfly.group_of;
    PortMask ports;
    for (const LinkIndex index : graph.switches[from].links) {
      const SwitchGraph::Link& link = graph.links[index];
      ports[raw(link.port)] = group_of[from] != group_of[target] &&
                              dragonfly.is_global(from, link) &&
                              group_of[link.to] != group_of[target];
    }
    return ports;
  };
  DragonflyPaths finder(graph, dragonfly);
  add_targets(graph, finder, to_third_groups, builder);
  return std::move(builder).finish();
}

}  // namespace verbena::sm
