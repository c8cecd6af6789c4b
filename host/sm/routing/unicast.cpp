#include "verbena/host/sm/routing/unicast.hpp"

#include <utility>

#include "verbena/host/sm/routing/fat_tree.hpp"
#include "verbena/host/sm/routing/paths.hpp"
#include "verbena/host/sm/routing/spreading.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

UnicastRouting route_unicast(const Subnet& subnet, Routing routing) {
  SwitchGraph graph(subnet);
  if (routing == Routing::kMinHop) {
    ShortestPaths paths(graph);
    return {"min-hop", spread_by_load(graph, paths).tables};
  }
  if (routing != Routing::kUpDown) {
    const auto objection = why_no_fat_tree(subnet, graph);
    if (!objection) {
      return {"fat-tree", route_fat_tree(std::move(graph))};
    }
    if (routing == Routing::kFatTree) {
      return {"fat-tree", {}, "the fabric is no fat tree: " + *objection};
    }
  }
  UpDownPaths paths(graph);
  return {"up-down", spread_by_load(graph, paths).tables};
}

}  // namespace verbena::sm
