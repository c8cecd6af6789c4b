#include "verbena/host/sm/routing/channel_dependencies.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace verbena::sm {
namespace {

using LinkLists = std::vector<std::vector<LinkIndex>>;

// The links in the order in which a depth-first search is done with them.
std::vector<LinkIndex> post_order(const LinkLists& successors) {
  std::vector<LinkIndex> order;
  std::vector<bool> seen(successors.size());
  std::vector<std::pair<LinkIndex, std::size_t>> stack;  // with the successors already tried
  const auto visit = [&](LinkIndex link) {
    if (!seen[link]) {
      seen[link] = true;
      stack.emplace_back(link, 0);
    }
  };
  for (LinkIndex start = 0; start < successors.size(); ++start) {
    for (visit(start); !stack.empty();) {
      auto& [link, tried] = stack.back();
      if (tried < successors[link].size()) {
        visit(successors[link][tried++]);
      } else {
        order.push_back(link);
        stack.pop_back();
      }
    }
  }
  return order;
}

// Kosaraju's algorithm. It numbers the components in topological order.
std::vector<std::uint32_t> strong_components(const LinkLists& successors) {
  constexpr std::uint32_t kUnnumbered = UINT32_MAX;
  LinkLists predecessors(successors.size());
  for (LinkIndex link = 0; link < successors.size(); ++link) {
    for (const LinkIndex next : successors[link]) {
      predecessors[next].push_back(link);
    }
  }
  std::vector<std::uint32_t> component(successors.size(), kUnnumbered);
  std::uint32_t count = 0;
  for (std::vector<LinkIndex> order = post_order(successors); !order.empty(); order.pop_back()) {
    if (component[order.back()] != kUnnumbered) {
      continue;
    }
    for (std::vector<LinkIndex> open{order.back()}; !open.empty();) {
      const LinkIndex link = open.back();
      open.pop_back();
      if (component[link] == kUnnumbered) {
        component[link] = count;
        open.insert(open.end(), predecessors[link].begin(), predecessors[link].end());
      }
    }
    ++count;
  }
  return component;
}

}  // namespace

ChannelDependencies::ChannelDependencies(const SwitchGraph& graph,
                                         const std::vector<PortMask>& awaited)
    : graph_(graph), admitted_(graph.links.size()), refused_(graph.links.size()) {
  LinkLists successors(graph.links.size());
  for (LinkIndex link = 0; link < graph.links.size(); ++link) {
    for (const LinkIndex next : graph.switches[graph.links[link].to].links) {
      if (awaited[link][raw(graph.links[next].port)]) {
        successors[link].push_back(next);
      }
    }
  }
  component_ = strong_components(successors);
  successors_.resize(component_.empty() ? 0 : std::ranges::max(component_) + 1);
  level_.resize(successors_.size());

  // In topological order no dependency needs a search.
  std::vector<LinkIndex> links(graph.links.size());
  std::iota(links.begin(), links.end(), 0);
  std::ranges::sort(links, {}, [this](LinkIndex link) { return component_[link]; });
  for (const LinkIndex link : links) {
    admit(link, awaited[link]);
  }
}

PortMask ChannelDependencies::admit(LinkIndex link, const PortMask& ports) {
  if (const PortMask undecided = ports & ~admitted_[link] & ~refused_[link]; undecided.any()) {
    for (const LinkIndex next : graph_.switches[graph_.links[link].to].links) {
      if (const unsigned port = raw(graph_.links[next].port); undecided[port]) {
        (add(component_[link], component_[next]) ? admitted_ : refused_)[link].set(port);
      }
    }
  }
  return ports & admitted_[link];
}

bool ChannelDependencies::add(Component from, Component to) {
  if (reaches(to, from)) {
    return false;
  }
  successors_[from].push_back(to);
  for (std::vector open{std::pair(from, to)}; !open.empty();) {
    const auto [before, after] = open.back();
    open.pop_back();
    if (level_[after] <= level_[before]) {
      level_[after] = level_[before] + 1;
      for (const Component next : successors_[after]) {
        open.emplace_back(after, next);
      }
    }
  }
  return true;
}

bool ChannelDependencies::reaches(Component from, Component to) const {
  if (level_[from] >= level_[to] || successors_[from].empty()) {
    return from == to;
  }
  std::vector<bool> seen(successors_.size());
  for (std::vector open{from}; !open.empty();) {
    const Component at = open.back();
    open.pop_back();
    for (const Component next : successors_[at]) {
      if (next == to) {
        return true;
      }
      if (!seen[next] && level_[next] < level_[to]) {
        seen[next] = true;
        open.push_back(next);
      }
    }
  }
  return false;
}

}  // namespace verbena::sm
