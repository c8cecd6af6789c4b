#include "verbena/host/sm/routing/fat_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "verbena/host/sm/routing/mending.hpp"
#include "verbena/host/sm/routing/paths.hpp"
#include "verbena/host/sm/routing/spreading.hpp"

namespace verbena::sm {
namespace {

struct Levels {
  explicit Levels(const SwitchGraph& graph) : bottom_up(graph.size()), parents(graph.size()) {
    for (SwitchIndex index = 0; index < graph.size(); ++index) {
      if (graph.switches[index].hosts != 0) {
        leaves.push_back(index);
      }
    }
    level = graph.distances(leaves);
    std::iota(bottom_up.begin(), bottom_up.end(), 0);
    std::ranges::stable_sort(bottom_up, {}, [this](SwitchIndex index) { return level[index]; });
    top_down.assign(bottom_up.rbegin(), bottom_up.rend());
    for (SwitchIndex index = 0; index < graph.size(); ++index) {
      parents[index] = graph.neighbours(index);
      std::erase_if(parents[index],
                    [&](SwitchIndex other) { return level[other] <= level[index]; });
    }
  }

  std::vector<SwitchIndex> leaves;
  std::vector<SwitchIndex> bottom_up;
  std::vector<SwitchIndex> top_down;
  std::vector<Hops> level;                        // by switch
  std::vector<std::vector<SwitchIndex>> parents;  // by switch
};

using SwitchPair = std::pair<SwitchIndex, SwitchIndex>;

// Follows 64 leaves at a time, one to a bit, up the tree and down again.
std::optional<SwitchPair> leaves_without_common_ancestor(const Levels& levels) {
  constexpr std::size_t kBatch = 64;
  for (std::size_t first = 0; first < levels.leaves.size(); first += kBatch) {
    std::vector<std::uint64_t> reached_from(levels.level.size());
    std::uint64_t batch = 0;
    for (std::size_t bit = 0; bit < std::min(kBatch, levels.leaves.size() - first); ++bit) {
      reached_from[levels.leaves[first + bit]] = std::uint64_t{1} << bit;
      batch |= std::uint64_t{1} << bit;
    }
    for (const SwitchIndex child : levels.bottom_up) {
      for (const SwitchIndex parent : levels.parents[child]) {
        reached_from[parent] |= reached_from[child];
      }
    }
    for (const SwitchIndex child : levels.top_down) {
      for (const SwitchIndex parent : levels.parents[child]) {
        reached_from[child] |= reached_from[parent];
      }
    }
    for (const SwitchIndex leaf : levels.leaves) {
      if (reached_from[leaf] != batch) {
        return SwitchPair{levels.leaves[first + std::countr_one(reached_from[leaf])], leaf};
      }
    }
  }
  return std::nullopt;
}

// D-mod-k needs exit k of every leaf to lead to the same top switches, however the tree is cabled.
// Parallel cables come last, so that consecutive hosts go to different neighbours first.
void order_links(SwitchGraph& graph, const Levels& levels) {
  std::vector<SwitchIndex> first_top(graph.size());
  for (const SwitchIndex index : levels.top_down) {
    first_top[index] = levels.parents[index].empty() ? index : graph.size();
    for (const SwitchIndex parent : levels.parents[index]) {
      first_top[index] = std::min(first_top[index], first_top[parent]);
    }
  }
  std::vector<unsigned> cable_number(graph.links.size());
  for (SwitchGraph::Switch& from : graph.switches) {
    std::map<SwitchIndex, unsigned> cables_to;
    for (const LinkIndex link : from.links) {
      cable_number[link] = cables_to[graph.links[link].to]++;
    }
    std::ranges::sort(from.links, {}, [&](LinkIndex link) {
      const SwitchIndex to = graph.links[link].to;
      return std::tuple{cable_number[link], first_top[to], to};
    });
  }
}

// Switches of one level that share parents, such as the leaves of a pod.
struct Siblings {
  std::vector<SwitchIndex> members;
  std::vector<SwitchIndex> usual_parents;  // those that at least half of the members have
};

std::vector<Siblings> group_siblings(const Levels& levels) {
  const std::size_t switches = levels.level.size();
  std::vector<std::vector<SwitchIndex>> children(switches);
  for (SwitchIndex child = 0; child < switches; ++child) {
    for (const SwitchIndex parent : levels.parents[child]) {
      children[parent].push_back(child);
    }
  }
  std::vector<Siblings> groups;
  std::set<SwitchIndex> grouped;
  std::set<SwitchIndex> seen_parents;
  for (SwitchIndex first = 0; first < switches; ++first) {
    if (!grouped.insert(first).second) {
      continue;
    }
    Siblings group{{first}};
    for (std::size_t next = 0; next < group.members.size(); ++next) {
      for (const SwitchIndex parent : levels.parents[group.members[next]]) {
        if (seen_parents.insert(parent).second) {
          group.usual_parents.push_back(parent);
          std::ranges::copy_if(children[parent], std::back_inserter(group.members),
                               [&](SwitchIndex child) { return grouped.insert(child).second; });
        }
      }
    }
    std::erase_if(group.usual_parents, [&](SwitchIndex parent) {
      return children[parent].size() * 2 < group.members.size();
    });
    groups.push_back(std::move(group));
  }
  return groups;
}

// In a tree as it was planned, siblings have the same cables up. This gives each switch the cables
// that most of its siblings have, on kNoPort. Returns whether any was missing.
bool add_missing_cables(SwitchGraph& graph, const Levels& levels) {
  const std::size_t real_links = graph.links.size();
  const auto add_link = [&graph](SwitchIndex from, SwitchIndex to) {
    graph.switches[from].links.push_back(static_cast<LinkIndex>(graph.links.size()));
    graph.links.push_back({to, kNoPort, kNoPort, graph.lightest});
  };
  for (const Siblings& group : group_siblings(levels)) {
    for (const SwitchIndex parent : group.usual_parents) {
      const auto cables_from = [&](SwitchIndex child) {
        return std::ranges::count(graph.switches[child].links, parent,
                                  [&](LinkIndex link) { return graph.links[link].to; });
      };
      std::vector<std::ptrdiff_t> counts(group.members.size());
      std::ranges::transform(group.members, counts.begin(), cables_from);
      std::ranges::sort(counts);
      for (const SwitchIndex child : group.members) {
        while (cables_from(child) < counts[counts.size() / 2]) {
          add_link(child, parent);
          add_link(parent, child);
        }
      }
    }
  }
  return graph.links.size() > real_links;
}

// By switch: the levels below have sorted the hosts so that it sees one in this many.
std::vector<unsigned> strides_of(const SwitchGraph& graph, const Levels& levels) {
  std::vector<unsigned> strides(graph.size(), 1);
  for (const SwitchIndex child : levels.bottom_up) {
    const auto fan_out = static_cast<unsigned>(levels.parents[child].size());
    const unsigned stride = std::min(strides[child] * fan_out, graph.hosts);
    for (const SwitchIndex parent : levels.parents[child]) {
      strides[parent] = std::max(strides[parent], stride);
    }
  }
  return strides;
}

}  // namespace

std::optional<std::string> why_no_fat_tree(const Subnet& subnet, const SwitchGraph& graph) {
  const auto name = [&](SwitchIndex index) { return subnet.name(graph.switches[index].node); };
  const Levels levels(graph);
  for (SwitchIndex from = 0; from < graph.size(); ++from) {
    if (levels.level[from] == kUnreachable) {
      return fmt::format("{} leads to no host", name(from));
    }
    for (const SwitchIndex to : graph.neighbours(from)) {
      if (levels.level[to] == levels.level[from]) {
        return fmt::format("a cable joins {} and {}, which {}", name(from), name(to),
                           levels.level[from] == 0 ? "both have hosts" : "are on the same level");
      }
    }
  }
  if (const auto apart = leaves_without_common_ancestor(levels)) {
    return fmt::format("no switch lies above both {} and {}", name(apart->first),
                       name(apart->second));
  }
  return std::nullopt;
}

LinearTables route_fat_tree(SwitchGraph graph) {
  // D-mod-k is worked out for the tree as it was planned, and then adapted to the real one. A
  // missing or slow cable thus moves its own routes, and not those of every host that comes after
  // them.
  SwitchGraph planned = graph;
  const bool lacks_cables = add_missing_cables(planned, Levels(graph));
  const Levels levels(planned);
  order_links(planned, levels);
  order_links(graph, levels);
  UpDownPaths planned_paths(planned);
  UpDownPaths paths(graph);
  Spread modulo = spread_by_modulo(planned, planned_paths, strides_of(planned, levels));
  if (lacks_cables || graph.has_mixed_rates) {
    modulo = mend_and_balance_routes(graph, paths, std::move(modulo.tables));
  }
  if (modulo.busiest_link * 10 < load_of_a_host_link(graph) * (lacks_cables ? 11 : 10)) {
    return std::move(modulo.tables);
  }
  // An uneven tree can defeat the arithmetic. Its order is worth a tenth more load, but no more.
  Spread balanced = spread_by_load(graph, paths);
  const bool much_better = balanced.busiest_link * 11 < modulo.busiest_link * 10;
  return std::move(much_better ? balanced.tables : modulo.tables);
}

}  // namespace verbena::sm
