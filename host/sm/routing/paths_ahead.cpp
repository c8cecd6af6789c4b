#include "verbena/host/sm/routing/paths_ahead.hpp"

#include <algorithm>

namespace verbena::sm {

PathsAhead::PathsAhead(const SwitchGraph& graph, PathFinder& finder)
    : graph_(graph), finder_(finder) {
  // In a smaller graph, a thread takes longer to start than to find its paths.
  constexpr std::size_t kLinksWorthThreads = 8192;
  // More would only wait for the thread that chooses the exits.
  constexpr unsigned kMostSearches = 4;
  if (graph.threads > 1 && graph.links.size() >= kLinksWorthThreads) {
    searches_.resize(std::min(graph.threads, kMostSearches));
  }
  for (SwitchIndex target = 0; Search & search : searches_) {
    search.finder = finder.copy();
    start_search(target++);
  }
}

void PathsAhead::start_search(SwitchIndex target) {
  if (Search& search = searches_[target % searches_.size()]; target < graph_.size()) {
    search.paths = std::async(&PathFinder::towards, search.finder.get(), target);
  }
}

const Paths& PathsAhead::towards(SwitchIndex target) {
  if (searches_.empty()) {
    return finder_.towards(target);
  }
  if (target > 0) {
    start_search(static_cast<SwitchIndex>(target - 1 + searches_.size()));
  }
  return searches_[target % searches_.size()].paths.get();
}

}  // namespace verbena::sm
