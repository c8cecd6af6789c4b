#pragma once

#include <optional>
#include <vector>

#include "verbena/host/sm/routing/paths.hpp"
#include "verbena/host/sm/routing/ranking.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

// Groups of switches, all of one size. Local links join every two switches of a group, and global
// links join every two groups.
struct Dragonfly {
  // Nothing if the cables have another shape.
  static std::optional<Dragonfly> find(const SwitchGraph& graph);

  // False for the smallest ones, which are also rings, tori or trees.
  bool is_distinctive(const SwitchGraph& graph) const;
  bool is_global(SwitchIndex from, const SwitchGraph::Link& link) const {
    return group_of[from] != group_of[link.to];
  }
  // A spanning tree for multicast that adds no credit loop to the unicast routes: every group hangs
  // from the first by one global link, and is a star around the switch at that link.
  Ranking spanning_tree(const SwitchGraph& graph) const;

  std::vector<std::vector<SwitchIndex>> groups;
  std::vector<unsigned> group_of;  // by switch
};

// Minimal routes: a global link to the target's group, and at most one local link on each side of
// it. They need the VLs of dragonfly_setup.hpp to be free of credit loops.
class DragonflyPaths final : public PathFinder {
 public:
  DragonflyPaths(const SwitchGraph& graph, const Dragonfly& dragonfly)
      : graph_(graph), dragonfly_(dragonfly) {}
  const Paths& towards(SwitchIndex target) override;
  std::unique_ptr<PathFinder> copy() const override {
    return std::make_unique<DragonflyPaths>(*this);
  }

 private:
  template <class IsAllowed>
  void take_shortest(SwitchIndex from, IsAllowed is_allowed);

  const SwitchGraph& graph_;
  const Dragonfly& dragonfly_;
  Paths paths_;
};

}  // namespace verbena::sm
