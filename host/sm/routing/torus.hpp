#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "verbena/host/sm/routing/paths.hpp"
#include "verbena/host/sm/routing/ranking.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

// Switches on a grid whose rows are closed into rings, in any number of dimensions.
class Torus {
 public:
  enum class Direction : bool { kForward, kBackward };

  // Nothing if the cables have another shape, or unless all switches have their dimensions and
  // directions in the same order of ports.
  static std::optional<Torus> find(const SwitchGraph& graph);

  // False for a single ring.
  bool is_distinctive() const { return sizes_.size() >= 2 && at_place_.size() > 4; }
  std::size_t dimensions() const { return sizes_.size(); }
  unsigned size(std::size_t dimension) const { return sizes_[dimension]; }
  unsigned coordinate(SwitchIndex of, std::size_t dimension) const {
    return place_of_[of] / strides_[dimension] % sizes_[dimension];
  }
  SwitchIndex neighbour(SwitchIndex of, std::size_t dimension, Direction direction) const;
  // A spanning tree for multicast that adds no credit loop to the routes of TorusPaths.
  Ranking spanning_tree(const SwitchGraph& graph) const;

 private:
  bool add_dimension(const SwitchGraph& graph, std::size_t nth_link);
  // Each once, in rising order.
  std::vector<SwitchIndex> neighbours(SwitchIndex of) const;

  // By dimension. A switch's place is the sum of its coordinates, each times its stride.
  std::vector<unsigned> sizes_;
  std::vector<unsigned> strides_;
  std::vector<SwitchIndex> at_place_;
  std::vector<unsigned> place_of_;  // by switch
};

// Dimension-order routes. A packet never returns to an earlier dimension, so a credit loop could
// only run around one ring. To break that loop, no packet passes forward through a ring's switch 0,
// or backward through its switch 1. All others take the shorter way around.
//
// A dateline with two VLs would keep every route minimal. But a switch picks the VL from the ports
// and the SL alone, so the sender must choose the SL by its path, and a program that sets its own
// could deadlock the fabric. These routes are safe on any SL, with any QoS tables and on one VL.
class TorusPaths final : public PathFinder {
 public:
  TorusPaths(const SwitchGraph& graph, const Torus& torus) : graph_(graph), torus_(torus) {}
  const Paths& towards(SwitchIndex target) override;
  std::unique_ptr<PathFinder> copy() const override { return std::make_unique<TorusPaths>(*this); }

 private:
  const SwitchGraph& graph_;
  const Torus& torus_;
  Paths paths_;
};

}  // namespace verbena::sm
