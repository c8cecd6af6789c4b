#include "verbena/host/sm/routing/unicast.hpp"

#include <utility>

#include "verbena/host/sm/routing/fat_tree.hpp"
#include "verbena/host/sm/routing/mending.hpp"
#include "verbena/host/sm/routing/paths.hpp"
#include "verbena/host/sm/routing/spreading.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {
namespace {

using EarlierTables = std::optional<LinearTables>;

LinearTables tables_for(const SwitchGraph& graph, PathFinder& paths, EarlierTables& earlier) {
  return (earlier ? mend_routes(graph, paths, std::move(*earlier)) : spread_by_load(graph, paths))
      .tables;
}

UnicastRouting route_up_down(const SwitchGraph& graph, EarlierTables& earlier) {
  UpDownPaths paths(graph);
  return {"up-down", tables_for(graph, paths, earlier)};
}

std::optional<std::string> why_no_dragonfly_lanes(AvailableLanes lanes) {
  if (lanes.vls < VlCount::k2) {
    return "dragonfly routing needs 2 VLs on every link between switches, and fabric.vls or "
           "max_op_vls leaves 1";
  }
  if (lanes.taken_by_qos) {
    return "dragonfly routing needs the SL-to-VL tables for itself, and the QoS settings (qos TRUE "
           "or a policy) fill them";
  }
  return std::nullopt;
}

UnicastRouting route_dragonfly(const SwitchGraph& graph, const Dragonfly& dragonfly,
                               EarlierTables& earlier) {
  DragonflyPaths paths(graph, dragonfly);
  return {.engine = "dragonfly",
          .tables = tables_for(graph, paths, earlier),
          .shape = {.dragonfly = dragonfly}};
}

UnicastRouting route_torus(const SwitchGraph& graph, const Torus& torus, EarlierTables& earlier) {
  TorusPaths paths(graph, torus);
  return {
      .engine = "torus", .tables = tables_for(graph, paths, earlier), .shape = {.torus = torus}};
}

// For a fabric that is no fat tree.
UnicastRouting route_by_shape(const SwitchGraph& graph, AvailableLanes lanes,
                              EarlierTables& earlier) {
  if (const auto torus = Torus::find(graph); torus && torus->is_distinctive()) {
    return route_torus(graph, *torus, earlier);
  }
  const auto dragonfly = Dragonfly::find(graph);
  if (!dragonfly || !dragonfly->is_distinctive(graph)) {
    return route_up_down(graph, earlier);
  }
  const auto objection = why_no_dragonfly_lanes(lanes);
  if (!objection) {
    return route_dragonfly(graph, *dragonfly, earlier);
  }
  UnicastRouting routing = route_up_down(graph, earlier);
  routing.warning = *objection + ", so this dragonfly gets up-down routes, which carry much less";
  return routing;
}

}  // namespace

UnicastRouting route_unicast(const Subnet& subnet, Routing routing, AvailableLanes lanes,
                             EarlierTables earlier, unsigned threads) {
  SwitchGraph graph(subnet);
  graph.threads = threads;
  if (routing == Routing::kMinHop) {
    ShortestPaths paths(graph);
    return {"min-hop", tables_for(graph, paths, earlier)};
  }
  if (routing == Routing::kUpDown) {
    return route_up_down(graph, earlier);
  }
  if (routing == Routing::kDragonfly) {
    const auto dragonfly = Dragonfly::find(graph);
    const auto objection = dragonfly ? why_no_dragonfly_lanes(lanes)
                                     : "the fabric is no dragonfly: that has equal groups of "
                                       "switches, with a cable between every two switches of a "
                                       "group and between every two groups";
    return objection ? UnicastRouting{"dragonfly", {}, objection}
                     : route_dragonfly(graph, *dragonfly, earlier);
  }
  if (routing == Routing::kTorus) {
    const auto torus = Torus::find(graph);
    return torus ? route_torus(graph, *torus, earlier)
                 : UnicastRouting{"torus",
                                  {},
                                  "the fabric is no torus: that has every cable of its grid, and "
                                  "the same order of ports on every switch"};
  }
  const auto objection = why_no_fat_tree(subnet, graph);
  if (!objection) {
    return {"fat-tree",
            earlier ? route_up_down(graph, earlier).tables : route_fat_tree(std::move(graph))};
  }
  if (routing == Routing::kFatTree) {
    return {"fat-tree", {}, "the fabric is no fat tree: " + *objection};
  }
  return route_by_shape(graph, lanes, earlier);
}

}  // namespace verbena::sm
