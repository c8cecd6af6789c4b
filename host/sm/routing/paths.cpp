#include "verbena/host/sm/routing/paths.hpp"

#include <algorithm>
#include <optional>

namespace verbena::sm {

const Paths& ShortestPaths::towards(SwitchIndex target) {
  paths_.length = graph_.distances({&target, 1});
  paths_.exits.resize(graph_.size());
  for (SwitchIndex from = 0; from < graph_.size(); ++from) {
    paths_.exits[from].clear();
    for (const LinkIndex link : graph_.switches[from].links) {
      if (paths_.length[graph_.links[link].to] < paths_.length[from]) {
        paths_.exits[from].push_back(link);
      }
    }
  }
  return paths_;
}

const Paths& UpDownPaths::towards(SwitchIndex target) {
  measure_descents(target);
  paths_.length = descent_;
  paths_.exits.resize(graph_.size());
  // Where going down is strictly shortest, others can come down at no cost to that switch.
  only_descends_.assign(graph_.size(), false);
  for (const SwitchIndex from : ranking_.order) {
    // All that are above a switch with a way down have one too.
    if (descent_[from] != kUnreachable) {
      const Hops going_up = length_going_up(from);
      only_descends_[from] = descent_[from] < going_up;
      paths_.length[from] = std::min(descent_[from], going_up);
    }
  }
  for (const SwitchIndex from : ranking_.order) {
    choose_exits(from);
  }
  return paths_;
}

void UpDownPaths::measure_descents(SwitchIndex target) {
  descent_.assign(graph_.size(), kUnreachable);
  descent_[target] = 0;
  std::vector<SwitchIndex> reached{target};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const SwitchIndex below = reached[next];
    for (const LinkIndex link : ranking_.up[below]) {
      const SwitchIndex above = graph_.links[link].to;
      if (descent_[above] == kUnreachable) {
        descent_[above] = descent_[below] + 1;
        reached.push_back(above);
      }
    }
  }
}

Hops UpDownPaths::length_going_up(SwitchIndex from) const {
  Hops best = kUnreachable;
  for (const LinkIndex link : ranking_.up[from]) {
    best = std::min(best, paths_.length[graph_.links[link].to] + 1);
  }
  return best;
}

// The switches above `from` have chosen already.
void UpDownPaths::choose_exits(SwitchIndex from) {
  std::vector<LinkIndex>& exits = paths_.exits[from];
  exits.clear();
  const Hops going_up = only_descends_[from] ? kUnreachable : length_going_up(from);
  const Hops length = std::min(going_up, descent_[from]);
  paths_.length[from] = length;
  if (length == 0 || length == kUnreachable) {
    return;
  }
  if (going_up == length) {
    exits = ranking_.up[from];
    std::erase_if(
        exits, [&](LinkIndex link) { return paths_.length[graph_.links[link].to] + 1 != length; });
  }
  if (descent_[from] != length) {
    return;
  }
  std::optional<LinkIndex> last_resort;
  for (const LinkIndex link : ranking_.down[from]) {
    const SwitchIndex below = graph_.links[link].to;
    if (descent_[below] + 1 != length) {
      continue;
    }
    if (only_descends_[below]) {
      exits.push_back(link);
    } else {
      last_resort = link;
    }
  }
  // This costs the switch below its ways up, so it is done to as few as possible.
  if (exits.empty()) {
    exits.push_back(*last_resort);
    only_descends_[graph_.links[*last_resort].to] = true;
  }
}

}  // namespace verbena::sm
