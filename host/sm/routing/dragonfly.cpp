#include "verbena/host/sm/routing/dragonfly.hpp"

#include <algorithm>
#include <climits>
#include <utility>

namespace verbena::sm {
namespace {

constexpr unsigned kUngrouped = UINT_MAX;

// By switch, in rising order.
using Neighbours = std::vector<std::vector<SwitchIndex>>;

enum class Preference : bool { kLowestGuid, kMostSharedNeighbours };

// The first switch without a group founds the next one. Each of its neighbours in turn joins if it
// has a cable to all members so far.
Dragonfly gather_cliques(const Neighbours& neighbours, Preference preference) {
  const auto adjacent = [&](SwitchIndex one, SwitchIndex other) {
    return std::ranges::binary_search(neighbours[one], other);
  };
  Dragonfly found{.group_of = std::vector(neighbours.size(), kUngrouped)};
  for (SwitchIndex first = 0; first < neighbours.size(); ++first) {
    if (found.group_of[first] != kUngrouped) {
      continue;
    }
    std::vector<std::pair<std::ptrdiff_t, SwitchIndex>> candidates;
    for (const SwitchIndex other : neighbours[first]) {
      const auto is_shared = [&](SwitchIndex third) { return adjacent(other, third); };
      candidates.emplace_back(preference == Preference::kLowestGuid
                                  ? 0
                                  : -std::ranges::count_if(neighbours[first], is_shared),
                              other);
    }
    std::ranges::sort(candidates);
    std::vector<SwitchIndex> members{first};
    for (const auto& candidate : candidates) {
      const SwitchIndex other = candidate.second;
      if (found.group_of[other] == kUngrouped &&
          std::ranges::all_of(members, [&](SwitchIndex one) { return adjacent(one, other); })) {
        members.push_back(other);
      }
    }
    for (const SwitchIndex member : members) {
      found.group_of[member] = static_cast<unsigned>(found.groups.size());
    }
    found.groups.push_back(std::move(members));
  }
  return found;
}

bool is_complete(const Dragonfly& dragonfly, const Neighbours& neighbours) {
  const auto& groups = dragonfly.groups;
  return groups.size() >= 2 && std::ranges::all_of(groups, [&](const auto& members) {
           std::vector<bool> reached(groups.size());
           for (const SwitchIndex member : members) {
             for (const SwitchIndex other : neighbours[member]) {
               reached[dragonfly.group_of[other]] = true;
             }
           }
           // A group of two or more switches also reaches itself.
           return members.size() == groups.front().size() &&
                  std::find(reached.begin(), reached.end(), false) == reached.end();
         });
}

}  // namespace

std::optional<Dragonfly> Dragonfly::find(const SwitchGraph& graph) {
  Neighbours neighbours;
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    neighbours.push_back(graph.neighbours(index));
  }
  // Shared neighbours tell local links from global ones, unless the groups are very small.
  for (const Preference preference : {Preference::kLowestGuid, Preference::kMostSharedNeighbours}) {
    if (Dragonfly found = gather_cliques(neighbours, preference); is_complete(found, neighbours)) {
      return found;
    }
  }
  return std::nullopt;
}

bool Dragonfly::is_distinctive(const SwitchGraph& graph) const {
  if (groups.front().size() == 2) {
    // With more than one cable in each group and between each two, it may be leaves and spines.
    return groups.size() >= 4 && graph.links.size() == groups.size() * (groups.size() + 1);
  }
  return groups.size() >= 4 || groups.front().size() >= 4;
}

Ranking Dragonfly::spanning_tree(const SwitchGraph& graph) const {
  std::vector<SwitchIndex> order;
  std::vector<std::vector<LinkIndex>> up(graph.size());
  const auto attach = [&](SwitchIndex from, auto is_parent) {
    const auto& links = graph.switches[from].links;
    const auto link = std::ranges::find_if(
        links, [&](LinkIndex candidate) { return is_parent(graph.links[candidate].to); });
    if (link != links.end()) {
      order.push_back(from);
      up[from] = {*link};
    }
    return link != links.end();
  };
  order.push_back(groups.front().front());
  for (const std::vector<SwitchIndex>& members : groups) {
    if (&members != &groups.front()) {
      for (const SwitchIndex member : members) {
        if (attach(member, [this](SwitchIndex other) { return group_of[other] == 0; })) {
          break;
        }
      }
    }
    const SwitchIndex hub = order.back();
    for (const SwitchIndex member : members) {
      attach(member, [hub](SwitchIndex other) { return other == hub; });
    }
  }
  return {std::move(order), std::move(up)};
}

template <class IsAllowed>
void DragonflyPaths::take_shortest(SwitchIndex from, IsAllowed is_allowed) {
  for (const LinkIndex link : graph_.switches[from].links) {
    const SwitchIndex next = graph_.links[link].to;
    if (!is_allowed(next)) {
      continue;
    }
    if (paths_.length[next] + 1 < paths_.length[from]) {
      paths_.length[from] = paths_.length[next] + 1;
      paths_.exits[from].clear();
    }
    if (paths_.length[next] + 1 == paths_.length[from]) {
      paths_.exits[from].push_back(link);
    }
  }
}

const Paths& DragonflyPaths::towards(SwitchIndex target) {
  const std::vector<unsigned>& group_of = dragonfly_.group_of;
  paths_.length.assign(graph_.size(), kUnreachable);
  paths_.exits.assign(graph_.size(), {});
  paths_.length[target] = 0;
  for (const SwitchIndex from : dragonfly_.groups[group_of[target]]) {
    take_shortest(from, [&](SwitchIndex next) { return next == target; });
  }
  // A gateway has a global link to the target's group.
  std::vector<bool> is_gateway(graph_.size());
  for (SwitchIndex from = 0; from < graph_.size(); ++from) {
    if (group_of[from] != group_of[target]) {
      take_shortest(from, [&](SwitchIndex next) { return group_of[next] == group_of[target]; });
      is_gateway[from] = !paths_.exits[from].empty();
    }
  }
  for (SwitchIndex from = 0; from < graph_.size(); ++from) {
    if (paths_.length[from] == kUnreachable) {
      take_shortest(from, [&](SwitchIndex next) {
        return is_gateway[next] && group_of[next] == group_of[from];
      });
    }
  }
  return paths_;
}

}  // namespace verbena::sm
