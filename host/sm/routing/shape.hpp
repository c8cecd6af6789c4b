#pragma once

#include <optional>

#include "verbena/host/sm/routing/dragonfly.hpp"
#include "verbena/host/sm/routing/ranking.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"
#include "verbena/host/sm/routing/torus.hpp"

namespace verbena::sm {

// The shape that the unicast routes rely on. It has at most one, and none under other engines.
struct Shape {
  // Multicast trees that follow this ranking add no credit loop to those routes.
  Ranking multicast_ranking(const SwitchGraph& graph) const {
    if (dragonfly) {
      return dragonfly->spanning_tree(graph);
    }
    return torus ? torus->spanning_tree(graph) : Ranking(graph);
  }

  std::optional<Dragonfly> dragonfly;
  std::optional<Torus> torus;
};

}  // namespace verbena::sm
