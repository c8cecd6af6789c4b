#include "verbena/host/sm/routing/mending.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace verbena::sm {
namespace {

constexpr LinkIndex kNoLink = UINT32_MAX;

class Mender {
 public:
  Mender(const SwitchGraph& graph, PathFinder& finder, LinearTables tables)
      : graph_(graph),
        finder_(finder),
        tables_(std::move(tables)),
        link_at_(graph.size()),
        load_(graph.links.size()),
        carried_(graph.size()),
        choices_(graph.size()) {
    for (SwitchIndex from = 0; from < graph.size(); ++from) {
      table(from).resize(raw(graph.top_lid) + 1, kNoPort);
      link_at_[from].fill(kNoLink);
      for (const LinkIndex link : graph.switches[from].links) {
        link_at_[from][raw(graph.links[link].port)] = link;
      }
      if (graph.switches[from].hosts != 0) {
        leaves_.push_back(from);
      }
    }
  }

  // All intact routes are counted before the first broken one picks its new path.
  void mend() {
    std::vector<SwitchIndex> affected;
    for (SwitchIndex target = 0; target < graph_.size(); ++target) {
      aim_at(target);
      if (erase_broken_routes()) {
        affected.push_back(target);
      }
    }
    for (const SwitchIndex target : affected) {
      aim_at(target);
      for_each_lid([this](bool is_load) { replace_erased_routes(is_load); });
    }
  }

  void balance() {
    constexpr unsigned kMostRounds = 4;
    std::vector<Load> used = load_;
    std::erase(used, 0);
    if (used.empty()) {
      return;
    }
    const auto median = used.begin() + std::ssize(used) / 2;
    std::ranges::nth_element(used, median);
    fair_load_ = std::max(*median, load_of_a_host_link(graph_));
    for (unsigned round = 0; round < kMostRounds && busiest() > fair_load_; ++round) {
      failures_.assign(load_.size(), 0);
      for (const SwitchIndex target : leaves_) {
        aim_at(target);
        for_each_lid([this](bool is_load) { is_load ? relieve_busy_links() : void(); });
      }
    }
  }

  Spread result() && { return {std::move(tables_), busiest()}; }

 private:
  // What a path would carry with the route on it. The busiest link counts first.
  struct Cost {
    Load busiest = 0;
    Load sum = 0;

    auto operator<=>(const Cost&) const = default;
  };

  // A switch's best way onward, as found by one search.
  struct Choice {
    std::uint64_t search = 0;
    LinkIndex link = kNoLink;
    Cost cost;
  };

  // Which table entries a search may change.
  enum class Freedom : bool { kErasedEntries, kUnusedEntries };

  Load busiest() const { return load_.empty() ? 0 : std::ranges::max(load_); }
  LinearTable& table(SwitchIndex of) { return tables_[raw(graph_.switches[of].node)]; }
  PortNumber& entry(SwitchIndex of) { return table(of)[lid_]; }
  LinkIndex exit_of(SwitchIndex from) { return link_at_[from][raw(entry(from))]; }

  void aim_at(SwitchIndex target) {
    target_ = target;
    paths_ = &finder_.towards(target);
  }

  // Sets lid_ to each LID that the target delivers to. Only a host's base LID counts as load.
  template <class Visit>
  void for_each_lid(Visit visit) {
    for (const SwitchGraph::Destination& destination : graph_.switches[target_].destinations) {
      for (unsigned offset = 0; offset < destination.lid_count; ++offset) {
        lid_ = raw(destination.lid) + offset;
        entry(target_) = destination.port;
        visit(destination.host && offset == 0);
      }
    }
  }

  template <class Visit>
  void for_each_link_from(SwitchIndex from, Visit visit) {
    while (from != target_) {
      const LinkIndex link = exit_of(from);
      visit(from, link);
      from = graph_.links[link].to;
    }
  }

  void add_route(SwitchIndex leaf) {
    const Load routes = graph_.switches[leaf].hosts;
    for_each_link_from(leaf, [&](SwitchIndex from, LinkIndex link) {
      load_[link] += routes * graph_.links[link].weight;
      ++carried_[from];
    });
  }

  void remove_route(SwitchIndex leaf) {
    const Load routes = graph_.switches[leaf].hosts;
    for_each_link_from(leaf, [&](SwitchIndex from, LinkIndex link) {
      load_[link] -= routes * graph_.links[link].weight;
      --carried_[from];
    });
  }

  // Returns whether a route to the target was broken, and counts the load of the others.
  bool erase_broken_routes() {
    std::vector<SwitchIndex> nearest_first;
    std::vector<bool> is_allowed(graph_.links.size());
    for (SwitchIndex from = 0; from < graph_.size(); ++from) {
      for (const LinkIndex link : paths_->exits[from]) {
        is_allowed[link] = true;
      }
      if (from != target_) {
        nearest_first.push_back(from);
      }
    }
    std::ranges::sort(nearest_first, {}, [this](SwitchIndex from) { return paths_->length[from]; });
    bool any_broken = false;
    for_each_lid([&](bool is_load) {
      for (const SwitchIndex from : nearest_first) {
        const LinkIndex link = exit_of(from);
        if (link == kNoLink || !is_allowed[link] || entry(graph_.links[link].to) == kNoPort) {
          entry(from) = kNoPort;
          any_broken = true;
        } else if (is_load && graph_.switches[from].hosts != 0) {
          add_route(from);
        }
      }
    });
    return any_broken;
  }

  void replace_erased_routes(bool is_load) {
    const auto is_erased = [this](SwitchIndex from) {
      return entry(from) == kNoPort && !paths_->exits[from].empty();
    };
    // A leaf's entry may be filled on the way from another leaf, and its routes must still count.
    std::vector<SwitchIndex> sources;
    std::ranges::copy_if(leaves_, std::back_inserter(sources), is_erased);
    for (const SwitchIndex leaf : sources) {
      search(leaf, Freedom::kErasedEntries);
      take_choices(leaf);
      if (is_load) {
        add_route(leaf);
      }
    }
    for (SwitchIndex from = 0; from < graph_.size(); ++from) {
      if (is_erased(from)) {
        search(from, Freedom::kErasedEntries);
        take_choices(from);
      }
    }
  }

  void relieve_busy_links() {
    // A link that so many routes in a row cannot leave has no better neighbour.
    constexpr unsigned kMostFailures = 32;
    std::ranges::fill(carried_, 0);
    std::vector<std::pair<SwitchIndex, LinkIndex>> routes;  // a leaf, and its busiest link
    for (const SwitchIndex leaf : leaves_) {
      if (paths_->exits[leaf].empty()) {
        continue;
      }
      LinkIndex worst = exit_of(leaf);
      for_each_link_from(leaf, [&](SwitchIndex from, LinkIndex link) {
        ++carried_[from];
        worst = load_[link] > load_[worst] ? link : worst;
      });
      routes.emplace_back(leaf, worst);
    }
    for (const auto& [leaf, worst] : routes) {
      if (const Load before = load_[worst];
          before > fair_load_ && failures_[worst] < kMostFailures) {
        remove_route(leaf);
        if (search(leaf, Freedom::kUnusedEntries).busiest < before) {
          take_choices(leaf);
          failures_[worst] = 0;
        } else {
          ++failures_[worst];
        }
        add_route(leaf);
      }
    }
  }

  Cost search(SwitchIndex source, Freedom freedom) {
    ++searches_;
    return best_from(source, graph_.switches[source].hosts, freedom);
  }

  // NOLINTNEXTLINE(misc-no-recursion): each call is one hop nearer to the target
  Cost best_from(SwitchIndex from, Load routes, Freedom freedom) {
    Choice& choice = choices_[from];
    if (from == target_ || choice.search == searches_) {
      return from == target_ ? Cost{} : choice.cost;
    }
    choice = {.search = searches_, .cost = {UINT64_MAX, UINT64_MAX}};
    const LinkIndex present = exit_of(from);
    const bool is_free =
        freedom == Freedom::kErasedEntries ? present == kNoLink : carried_[from] == 0;
    for (const LinkIndex link :
         is_free ? std::span(paths_->exits[from]) : std::span<const LinkIndex>(&present, 1)) {
      const Load load = load_[link] + routes * graph_.links[link].weight;
      const Cost onward = best_from(graph_.links[link].to, routes, freedom);
      if (const Cost cost{std::max(load, onward.busiest), load + onward.sum}; cost < choice.cost) {
        choice.link = link;
        choice.cost = cost;
      }
    }
    return choice.cost;
  }

  void take_choices(SwitchIndex from) {
    for (; from != target_; from = graph_.links[choices_[from].link].to) {
      entry(from) = graph_.links[choices_[from].link].port;
    }
  }

  const SwitchGraph& graph_;
  PathFinder& finder_;
  LinearTables tables_;
  std::vector<SwitchIndex> leaves_;                  // the switches that have hosts
  std::vector<std::array<LinkIndex, 256>> link_at_;  // by switch and port
  std::vector<Load> load_;                           // by link
  std::vector<unsigned> failures_;                   // by link
  Load fair_load_ = 0;
  // The destination being worked on.
  SwitchIndex target_ = 0;
  const Paths* paths_ = nullptr;
  unsigned lid_ = 0;
  std::vector<unsigned> carried_;  // by switch: the leaves whose routes cross it, while balancing
  std::vector<Choice> choices_;    // by switch
  std::uint64_t searches_ = 0;
};

}  // namespace

Spread mend_routes(const SwitchGraph& graph, PathFinder& finder, LinearTables tables) {
  Mender mender(graph, finder, std::move(tables));
  mender.mend();
  return std::move(mender).result();
}

Spread mend_and_balance_routes(const SwitchGraph& graph, PathFinder& finder, LinearTables tables) {
  Mender mender(graph, finder, std::move(tables));
  mender.mend();
  mender.balance();
  return std::move(mender).result();
}

}  // namespace verbena::sm
