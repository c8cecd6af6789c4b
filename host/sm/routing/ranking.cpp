// With the spines as roots, a Clos network keeps all its paths between leaves, but one spine cannot
// reach another. With one spine as the root, it loses the others. So the root is a leaf: it comes
// first, then everything above it from the bottom up, then the rest from the top down. Routes
// between leaves are those that the spines would allow as roots, and the others turn at the root.

#include "verbena/host/sm/routing/ranking.hpp"

#include <algorithm>
#include <cstdint>
#include <set>
#include <tuple>

namespace verbena::sm {
namespace {

// By switch, the sum of its distances to all hosts. It falls from leaves to spines to cores, and a
// few hosts on a spine do not change that.
std::vector<std::uint64_t> remoteness_of(const SwitchGraph& graph) {
  std::vector<std::uint64_t> remoteness(graph.size());
  for (SwitchIndex source = 0; source < graph.size(); ++source) {
    if (const std::uint64_t hosts = graph.switches[source].hosts) {
      const std::vector<Hops> distance = graph.distances({&source, 1});
      for (SwitchIndex index = 0; index < graph.size(); ++index) {
        remoteness[index] += hosts * distance[index];
      }
    }
  }
  return remoteness;
}

class Ranker {
 public:
  explicit Ranker(const SwitchGraph& graph)
      : graph_(graph), remoteness_(remoteness_of(graph)), placed_(graph.size()) {}

  std::vector<SwitchIndex> rank() && {
    // Only a fault splits the switches; each part then gets a root of its own.
    for (const SwitchIndex root : roots_best_first()) {
      place_with_ancestors(root);
      while (!frontier_.empty()) {
        place_with_ancestors(std::get<SwitchIndex>(frontier_.extract(frontier_.begin()).value()));
      }
    }
    return std::move(order_);
  }

 private:
  bool is_above(SwitchIndex one, SwitchIndex other) const {
    return remoteness_[one] < remoteness_[other];
  }

  // Leaves, and of those the best connected.
  std::vector<SwitchIndex> roots_best_first() const {
    std::vector<std::tuple<bool, std::ptrdiff_t, SwitchIndex>> merits;
    for (SwitchIndex index = 0; index < graph_.size(); ++index) {
      const std::vector<SwitchIndex> neighbours = graph_.neighbours(index);
      const bool has_children = std::ranges::any_of(
          neighbours, [&](SwitchIndex other) { return is_above(index, other); });
      merits.emplace_back(has_children, -std::ssize(neighbours), index);
    }
    std::ranges::sort(merits);
    std::vector<SwitchIndex> roots;
    roots.reserve(merits.size());
    for (const auto& merit : merits) {
      roots.push_back(std::get<SwitchIndex>(merit));
    }
    return roots;
  }

  void place_with_ancestors(SwitchIndex first) {
    std::size_t next = order_.size();
    place(first);
    for (; next < order_.size(); ++next) {
      const SwitchIndex from = order_[next];
      for (const SwitchIndex to : graph_.neighbours(from)) {
        if (is_above(to, from)) {
          place(to);
        } else if (!placed_[to]) {
          frontier_.emplace(remoteness_[to], next, to);
        }
      }
    }
  }

  void place(SwitchIndex index) {
    if (!placed_[index]) {
      placed_[index] = true;
      order_.push_back(index);
    }
  }

  const SwitchGraph& graph_;
  std::vector<std::uint64_t> remoteness_;
  std::vector<bool> placed_;
  std::vector<SwitchIndex> order_;
  // Highest first. Among equals, as on a ring or a torus, breadth first.
  std::set<std::tuple<std::uint64_t, std::size_t, SwitchIndex>> frontier_;
};

}  // namespace

Ranking::Ranking(const SwitchGraph& graph)
    : order(Ranker(graph).rank()), up(graph.size()), down(graph.size()) {
  std::vector<bool> earlier(graph.size());
  for (const SwitchIndex from : order) {
    for (const LinkIndex link : graph.switches[from].links) {
      (earlier[graph.links[link].to] ? up : down)[from].push_back(link);
    }
    earlier[from] = true;
  }
}

}  // namespace verbena::sm
