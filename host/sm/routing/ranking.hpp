#pragma once

#include <utility>
#include <vector>

#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

// An order of the switches, from the root on, in which every other switch has a neighbour before
// it. A link to an earlier switch goes up. Routes that never go up after going down cannot form a
// credit loop, and every pair of switches has one, if only through the root.
struct Ranking {
  explicit Ranking(const SwitchGraph& graph);
  // A given order, in which packets go up by these links alone. `down` stays empty.
  Ranking(std::vector<SwitchIndex> switches, std::vector<std::vector<LinkIndex>> links_up)
      : order(std::move(switches)), up(std::move(links_up)) {}

  std::vector<SwitchIndex> order;
  // By switch, in the order of its links.
  std::vector<std::vector<LinkIndex>> up;
  std::vector<std::vector<LinkIndex>> down;
};

}  // namespace verbena::sm
