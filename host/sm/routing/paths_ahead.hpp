#pragma once

#include <future>
#include <memory>
#include <vector>

#include "verbena/host/sm/routing/paths.hpp"

namespace verbena::sm {

// Gives the Paths towards each switch in turn, and finds the next few meanwhile on the graph's
// threads. The exits are still chosen on one thread, as each choice depends on the load so far.
class PathsAhead {
 public:
  PathsAhead(const SwitchGraph& graph, PathFinder& finder);

  // Targets must come in order, from 0. The result is valid until the next call.
  const Paths& towards(SwitchIndex target);

 private:
  struct Search {
    std::unique_ptr<PathFinder> finder;
    std::future<const Paths&> paths;
  };

  void start_search(SwitchIndex target);

  const SwitchGraph& graph_;
  PathFinder& finder_;
  std::vector<Search> searches_;  // the targets take them in turn
};

}  // namespace verbena::sm
