#include "verbena/host/sm/routing/adaptive_builder.hpp"

#include <algorithm>
#include <utility>

namespace verbena::sm {

AdaptiveBuilder::AdaptiveBuilder(const SwitchGraph& graph) : graph_(graph), tables_(graph.size()) {
  std::vector<SwitchIndex> leaves;
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    if (graph.switches[index].hosts != 0) {
      leaves.push_back(index);
    }
  }
  const std::vector<Hops> height = graph.distances(leaves);
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    AdaptiveTable& table = tables_[index];
    table.rank = static_cast<SwitchRank>(std::min<Hops>(height[index], UINT8_MAX));
    table.by_lid.resize(raw(graph.top_lid) + 1U);
    PortMask& below = table.groups.emplace_back().ports;
    for (const LinkIndex link : graph.switches[index].links) {
      below[raw(graph.links[link].port)] = height[graph.links[link].to] < height[index];
    }
  }
}

PortGroup AdaptiveBuilder::group(SwitchIndex at, const PortMask& ports, PortGroup detours) {
  std::vector<AdaptiveTable::Group>& groups = tables_[at].groups;
  const AdaptiveTable::Group wanted{ports, detours};
  const auto number = static_cast<std::size_t>(std::find(groups.begin() + 1, groups.end(), wanted) -
                                               groups.begin());
  if (number == kPortGroups || ports.none()) {
    return kNoGroup;
  }
  if (number == groups.size()) {
    groups.push_back(wanted);
  }
  return static_cast<PortGroup>(number);
}

AdaptiveTables AdaptiveBuilder::finish() && {
  AdaptiveTables by_node(graph_.index_of.size());
  for (SwitchIndex index = 0; index < graph_.size(); ++index) {
    by_node[raw(graph_.switches[index].node)] = std::move(tables_[index]);
  }
  return by_node;
}

}  // namespace verbena::sm
