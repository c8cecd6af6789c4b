#pragma once

#include <memory>
#include <vector>

#include "verbena/host/sm/routing/paths.hpp"

namespace verbena::sm {

// Gives the Paths towards each switch in turn, and finds a batch of them at once on the graph's
// threads. The exits are still chosen on one thread, as each choice depends on the load so far.
class PathsAhead {
 public:
  PathsAhead(const SwitchGraph& graph, PathFinder& finder);

  // Targets must come in order, from 0. The result is valid until the next call.
  const Paths& towards(SwitchIndex target);

 private:
  const SwitchGraph& graph_;
  PathFinder& finder_;
  std::vector<std::unique_ptr<PathFinder>> copies_;  // one for each target of a batch
  std::vector<const Paths*> batch_;
};

}  // namespace verbena::sm
