#pragma once

#include <memory>
#include <vector>

#include "verbena/host/sm/routing/ranking.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

// The ways that an engine allows towards one switch. Any choice among them is a valid route.
struct Paths {
  std::vector<Hops> length;                   // by switch
  std::vector<std::vector<LinkIndex>> exits;  // by switch; each leads one hop nearer
};

// Finds Paths for one target after another, reusing their memory.
class PathFinder {
 public:
  virtual ~PathFinder() = default;
  virtual const Paths& towards(SwitchIndex target) = 0;
  // For another thread.
  virtual std::unique_ptr<PathFinder> copy() const = 0;
};

class ShortestPaths final : public PathFinder {
 public:
  explicit ShortestPaths(const SwitchGraph& graph) : graph_(graph) {}
  const Paths& towards(SwitchIndex target) override;
  std::unique_ptr<PathFinder> copy() const override {
    return std::make_unique<ShortestPaths>(*this);
  }

 private:
  const SwitchGraph& graph_;
  Paths paths_;
};

// Paths that never go up after going down. A forwarding table cannot see where a packet came from,
// so a switch that others come down to has only exits that go down.
class UpDownPaths final : public PathFinder {
 public:
  explicit UpDownPaths(const SwitchGraph& graph) : graph_(graph), ranking_(graph) {}
  const Paths& towards(SwitchIndex target) override;
  std::unique_ptr<PathFinder> copy() const override { return std::make_unique<UpDownPaths>(*this); }

 private:
  void measure_descents(SwitchIndex target);
  Hops length_going_up(SwitchIndex from) const;
  void choose_exits(SwitchIndex from);

  const SwitchGraph& graph_;
  Ranking ranking_;
  Paths paths_;
  std::vector<Hops> descent_;        // by switch: the shortest way that only goes down
  std::vector<bool> only_descends_;  // by switch
};

}  // namespace verbena::sm
