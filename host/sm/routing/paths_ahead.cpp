#include "verbena/host/sm/routing/paths_ahead.hpp"

#include <algorithm>
#include <future>

namespace verbena::sm {

PathsAhead::PathsAhead(const SwitchGraph& graph, PathFinder& finder)
    : graph_(graph), finder_(finder) {
  // In a smaller graph, a thread takes longer to start than to find its paths.
  constexpr std::size_t kLinksWorthThreads = 8192;
  constexpr std::size_t kTargetsOfThread = 4;
  constexpr std::size_t kMostTargets = 32;
  if (graph.threads > 1 && graph.links.size() >= kLinksWorthThreads) {
    batch_.resize(std::min(graph.threads * kTargetsOfThread, kMostTargets));
    std::generate_n(std::back_inserter(copies_), batch_.size(), [&] { return finder.copy(); });
  }
}

const Paths& PathsAhead::towards(SwitchIndex target) {
  if (copies_.empty()) {
    return finder_.towards(target);
  }
  if (target % batch_.size() == 0) {
    const std::size_t count = std::min<std::size_t>(batch_.size(), graph_.size() - target);
    const std::size_t threads = std::min<std::size_t>(graph_.threads, count);
    const auto find = [&](std::size_t first) {
      for (std::size_t place = first; place < count; place += threads) {
        batch_[place] = &copies_[place]->towards(static_cast<SwitchIndex>(target + place));
      }
    };
    std::vector<std::future<void>> others;
    for (std::size_t thread = 1; thread < threads; ++thread) {
      others.push_back(std::async(find, thread));
    }
    find(0);
    std::ranges::for_each(others, &std::future<void>::get);
  }
  return *batch_[target % batch_.size()];
}

}  // namespace verbena::sm
