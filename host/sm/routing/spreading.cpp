#include "verbena/host/sm/routing/spreading.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "verbena/host/sm/routing/paths_ahead.hpp"

namespace verbena::sm {
namespace {

// The paths towards the switch whose destinations are being routed, and the load so far.
struct Progress {
  const SwitchGraph& graph;
  std::vector<Load> load;  // by link
  const Paths* paths = nullptr;
  std::vector<SwitchIndex> farthest_first;  // the switches that have exits
};

class LeastLoaded {
 public:
  // Each choice depends on the load of all earlier ones.
  static constexpr std::size_t kHostsAtOnce = 1;

  explicit LeastLoaded(const Progress& progress)
      : progress_(progress), onward_(progress.graph.size()), converging_(progress.graph.size()) {}

  void begin_switch(SwitchIndex target) {
    std::vector<bool> is_transit(progress_.graph.size());
    transit_nearest_first_.clear();
    for (const SwitchIndex from : progress_.farthest_first) {
      if (is_transit[from]) {
        transit_nearest_first_.push_back(from);
      }
      for (const LinkIndex link : progress_.paths->exits[from]) {
        is_transit[progress_.graph.links[link].to] = true;
      }
    }
    std::ranges::reverse(transit_nearest_first_);
    onward_[target] = {0, target};
  }

  void begin_hosts() {
    std::ranges::fill(converging_, 0);
    for (const SwitchIndex from : transit_nearest_first_) {
      const auto [exit, load] = cheapest_exit(from, progress_.graph.hosts / 2);
      const bool is_last = progress_.paths->length[from] == 1;
      onward_[from] = {load, is_last ? from : onward_[next_switch(from, exit)].last_transit};
    }
  }

  unsigned choose(SwitchIndex from, unsigned /*host*/, Load routes) {
    const unsigned exit = cheapest_exit(from, routes).first;
    // The links further on are loaded only when their switches choose. Unless the next source
    // is told of this one, all pick the same path and load it in one lump.
    const SwitchIndex next = next_switch(from, exit);
    if (const Hops length = progress_.paths->length[next]; length != 0) {
      const Load weight = progress_.graph.lightest;
      onward_[next].load += routes * length * weight;
      converging_[onward_[next].last_transit] += progress_.graph.switches[from].hosts * weight;
    }
    return exit;
  }

 private:
  // The best path from a switch.
  struct Onward {
    Load load = 0;                 // summed over its links
    SwitchIndex last_transit = 0;  // the switch before the target
  };

  SwitchIndex next_switch(SwitchIndex from, unsigned exit) const {
    return progress_.graph.links[progress_.paths->exits[from][exit]].to;
  }

  // A slow link is charged in advance for what `routes` would weigh there beyond the usual.
  std::pair<unsigned, Load> cheapest_exit(SwitchIndex from, Load routes) const {
    const std::vector<LinkIndex>& exits = progress_.paths->exits[from];
    std::pair<unsigned, Load> best{0, UINT64_MAX};
    for (unsigned exit = 0; exit < exits.size(); ++exit) {
      const LinkIndex link = exits[exit];
      const Onward& onward = onward_[progress_.graph.links[link].to];
      // Half, because the switches on the way may yet choose another last hop.
      const Load cost = progress_.load[link] + onward.load + converging_[onward.last_transit] / 2 +
                        routes * (progress_.graph.links[link].weight - progress_.graph.lightest);
      if (cost < best.second) {
        best = {exit, cost};
      }
    }
    return best;
  }

  const Progress& progress_;
  std::vector<SwitchIndex> transit_nearest_first_;
  // Both by switch.
  std::vector<Onward> onward_;
  std::vector<Load> converging_;  // routes to this host that will make their last hop from there
};

class Modulo {
 public:
  // A switch's table and exits stay in the cache meanwhile.
  static constexpr std::size_t kHostsAtOnce = 32;

  Modulo(const Progress& progress, std::span<const unsigned> strides)
      : progress_(progress), strides_(strides) {}

  void begin_switch(SwitchIndex /*target*/) {}
  void begin_hosts() {}
  unsigned choose(SwitchIndex from, unsigned host, Load /*routes*/) const {
    return host / strides_[from] % static_cast<unsigned>(progress_.paths->exits[from].size());
  }

 private:
  const Progress& progress_;
  std::span<const unsigned> strides_;
};

// The policy is a template parameter because it runs once for each entry of each table.
template <class Policy>
class TableFiller {
 public:
  template <class... Arguments>
  explicit TableFiller(const SwitchGraph& graph, Arguments... arguments)
      : graph_(graph),
        progress_{graph, std::vector<Load>(graph.links.size())},
        policy_(progress_, arguments...),
        tables_(graph.size(), LinearTable(raw(graph.top_lid) + 1, kNoPort)),
        arriving_(graph.size()),
        turn_(graph.size()) {}

  Spread fill(PathFinder& finder) && {
    PathsAhead paths(graph_, finder);
    for (SwitchIndex target = 0; target < graph_.size(); ++target) {
      follow(paths.towards(target));
      if (graph_.switches[target].hosts != 0) {
        policy_.begin_switch(target);
      }
      for (const Destination& destination : graph_.switches[target].destinations) {
        std::fill_n(&tables_[target][raw(destination.lid)], destination.lid_count,
                    destination.port);
        if (destination.host) {
          hosts_.push_back(destination);
        } else {
          route_in_turn(destination);
        }
        if (hosts_.size() == Policy::kHostsAtOnce) {
          route_hosts();
        }
      }
      if (!hosts_.empty()) {
        route_hosts();
      }
      arriving_[target] = {};
    }
    Spread spread{LinearTables(graph_.index_of.size()),
                  progress_.load.empty() ? 0 : std::ranges::max(progress_.load)};
    for (SwitchIndex index = 0; index < graph_.size(); ++index) {
      spread.tables[raw(graph_.switches[index].node)] = std::move(tables_[index]);
    }
    return spread;
  }

 private:
  using Destination = SwitchGraph::Destination;

  void follow(const Paths& paths) {
    progress_.paths = &paths;
    std::vector<std::vector<SwitchIndex>> by_length;
    for (SwitchIndex from = 0; from < graph_.size(); ++from) {
      if (!paths.exits[from].empty()) {
        by_length.resize(std::max<std::size_t>(by_length.size(), paths.length[from] + 1));
        by_length[paths.length[from]].push_back(from);
      }
    }
    std::vector<SwitchIndex>& order = progress_.farthest_first;
    order.clear();
    for (; !by_length.empty(); by_length.pop_back()) {
      order.insert(order.end(), by_length.back().begin(), by_length.back().end());
    }
  }

  void route_hosts() {
    policy_.begin_hosts();
    for (const SwitchIndex from : progress_.farthest_first) {
      const std::span<const LinkIndex> exits = progress_.paths->exits[from];
      const Load own_routes = graph_.switches[from].hosts;
      for (std::size_t place = 0; const Destination& destination : hosts_) {
        const Load routes = std::exchange(arriving_[from][place], 0) + own_routes;
        const unsigned exit = policy_.choose(from, *destination.host, routes);
        progress_.load[exits[exit]] += routes * graph_.links[exits[exit]].weight;
        arriving_[graph_.links[exits[exit]].to][place++] += routes;
        enter(tables_[from], exits, destination, exit);
      }
    }
    hosts_.clear();
  }

  void route_in_turn(const Destination& destination) {
    for (const SwitchIndex from : progress_.farthest_first) {
      const std::span<const LinkIndex> exits = progress_.paths->exits[from];
      enter(tables_[from], exits, destination, turn_[from]++ % static_cast<unsigned>(exits.size()));
    }
  }

  // The further LIDs of a range exist to offer other paths, so they take the following exits.
  void enter(std::span<PortNumber> table, std::span<const LinkIndex> exits,
             const Destination& destination, unsigned exit) const {
    for (unsigned offset = 0; offset < destination.lid_count; ++offset) {
      table[raw(destination.lid) + offset] = graph_.links[exits[exit]].port;
      exit = exit + 1 == exits.size() ? 0 : exit + 1;
    }
  }

  const SwitchGraph& graph_;
  Progress progress_;
  Policy policy_;
  std::vector<Destination> hosts_;  // that are being routed
  // All by switch.
  std::vector<LinearTable> tables_;
  std::vector<std::array<Load, Policy::kHostsAtOnce>> arriving_;  // from others, for each of hosts_
  std::vector<unsigned> turn_;
};

}  // namespace

Spread spread_by_load(const SwitchGraph& graph, PathFinder& finder) {
  return TableFiller<LeastLoaded>(graph).fill(finder);
}

Spread spread_by_modulo(const SwitchGraph& graph, PathFinder& finder,
                        std::span<const unsigned> strides) {
  return TableFiller<Modulo>(graph, strides).fill(finder);
}

}  // namespace verbena::sm
