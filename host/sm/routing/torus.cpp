#include "verbena/host/sm/routing/torus.hpp"

#include <algorithm>
#include <climits>
#include <iterator>
#include <utility>

namespace verbena::sm {
namespace {

constexpr unsigned kNoPlace = UINT_MAX;

struct Arc {
  Torus::Direction direction;
  Hops length;
};

// Of two equal ways, even switches take one and odd ones the other, which loads all links alike.
Arc way_around(unsigned from, unsigned to, unsigned size) {
  const Hops forward = (to + size - from) % size;
  const Hops backward = size - forward;
  const auto passes = [](Hops hops_to_switch, Hops length) {
    return hops_to_switch != 0 && hops_to_switch < length;
  };
  const bool prefers_forward = forward == backward ? from % 2 == 0 : forward < backward;
  const bool must_go_forward = passes((from + size - 1) % size, backward);
  const bool must_go_backward = passes((size - from) % size, forward);
  return must_go_forward || (prefers_forward && !must_go_backward)
             ? Arc{Torus::Direction::kForward, forward}
             : Arc{Torus::Direction::kBackward, backward};
}

void add_links_between(const SwitchGraph& graph, SwitchIndex from, SwitchIndex to,
                       std::vector<LinkIndex>& links) {
  std::ranges::copy_if(graph.switches[from].links, std::back_inserter(links),
                       [&](LinkIndex link) { return graph.links[link].to == to; });
}

}  // namespace

std::optional<Torus> Torus::find(const SwitchGraph& graph) {
  if (graph.size() < 2) {
    return std::nullopt;
  }
  const std::vector<LinkIndex>& first_links = graph.switches.front().links;
  if (std::ranges::any_of(graph.switches, [&](const SwitchGraph::Switch& each) {
        return each.links.size() != first_links.size();
      })) {
    return std::nullopt;
  }
  Torus torus;
  torus.at_place_ = {0};
  torus.place_of_.assign(graph.size(), kNoPlace);
  torus.place_of_[0] = 0;
  for (std::size_t nth = 0; nth < first_links.size(); ++nth) {
    if (torus.place_of_[graph.links[first_links[nth]].to] == kNoPlace &&
        !torus.add_dimension(graph, nth)) {
      return std::nullopt;
    }
  }
  if (torus.at_place_.size() != graph.size()) {
    return std::nullopt;
  }
  for (SwitchIndex index = 0; index < graph.size(); ++index) {
    if (torus.neighbours(index) != graph.neighbours(index)) {
      return std::nullopt;
    }
  }
  return torus;
}

// Moves the grid so far along every switch's nth link, layer by layer, until the ring closes.
bool Torus::add_dimension(const SwitchGraph& graph, std::size_t nth_link) {
  const auto stride = static_cast<unsigned>(at_place_.size());
  for (unsigned place = stride;; ++place) {
    const SwitchIndex previous = at_place_[place - stride];
    const SwitchIndex next = graph.links[graph.switches[previous].links[nth_link]].to;
    if (place_of_[next] != kNoPlace) {
      sizes_.push_back(place / stride);
      strides_.push_back(stride);
      return next == 0 && place % stride == 0;
    }
    place_of_[next] = place;
    at_place_.push_back(next);
  }
}

SwitchIndex Torus::neighbour(SwitchIndex of, std::size_t dimension, Direction direction) const {
  const unsigned size = sizes_[dimension];
  const unsigned from = coordinate(of, dimension);
  const unsigned to = (from + (direction == Direction::kForward ? 1 : size - 1)) % size;
  return at_place_[place_of_[of] - from * strides_[dimension] + to * strides_[dimension]];
}

std::vector<SwitchIndex> Torus::neighbours(SwitchIndex of) const {
  std::vector<SwitchIndex> found;
  for (std::size_t dimension = 0; dimension < dimensions(); ++dimension) {
    found.push_back(neighbour(of, dimension, Direction::kForward));
    if (sizes_[dimension] > 2) {
      found.push_back(neighbour(of, dimension, Direction::kBackward));
    }
  }
  std::ranges::sort(found);
  return found;
}

// The tree is a comb: one line through the root in the first dimension, a line through each of its
// switches in the second, and so on. A line is a ring without the link between its switches 0 and
// 1, and is joined at its middle. A multicast packet turns into an earlier dimension only there,
// and no chain of packets that leaves the middle gets around the ring to it again.
Ranking Torus::spanning_tree(const SwitchGraph& graph) const {
  std::vector<SwitchIndex> order{0};
  for (std::size_t dimension = 0; dimension < dimensions(); ++dimension) {
    while (coordinate(order.front(), dimension) != (sizes_[dimension] + 1) / 2) {
      order.front() = neighbour(order.front(), dimension, Direction::kForward);
    }
  }
  std::vector<std::vector<LinkIndex>> up(graph.size());
  const auto extend = [&](SwitchIndex parent, std::size_t dimension, Direction direction) {
    const unsigned last = direction == Direction::kForward ? 0 : 1;
    for (; coordinate(parent, dimension) != last; parent = order.back()) {
      order.push_back(neighbour(parent, dimension, direction));
      add_links_between(graph, order.back(), parent, up[order.back()]);
    }
  };
  for (std::size_t dimension = 0; dimension < dimensions(); ++dimension) {
    for (std::size_t middle = 0; middle < strides_[dimension]; ++middle) {
      extend(order[middle], dimension, Direction::kForward);
      extend(order[middle], dimension, Direction::kBackward);
    }
  }
  return {std::move(order), std::move(up)};
}

const Paths& TorusPaths::towards(SwitchIndex target) {
  paths_.length.assign(graph_.size(), 0);
  paths_.exits.resize(graph_.size());
  for (SwitchIndex from = 0; from < graph_.size(); ++from) {
    std::vector<LinkIndex>& exits = paths_.exits[from];
    exits.clear();
    for (std::size_t dimension = 0; dimension < torus_.dimensions(); ++dimension) {
      const unsigned here = torus_.coordinate(from, dimension);
      const unsigned there = torus_.coordinate(target, dimension);
      if (here == there) {
        continue;
      }
      const Arc arc = way_around(here, there, torus_.size(dimension));
      paths_.length[from] += arc.length;
      if (exits.empty()) {
        add_links_between(graph_, from, torus_.neighbour(from, dimension, arc.direction), exits);
      }
    }
  }
  return paths_;
}

}  // namespace verbena::sm
