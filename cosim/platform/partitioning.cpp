#include "verbena/cosim/platform/partitioning.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "verbena/host/workload/schedule.hpp"

namespace verbena::platform {
namespace {

using formats::NodeIndex;
using formats::Scenario;
using Nodes = std::vector<std::size_t>;

// By node: the first of the nodes that must run with it.
Nodes leaders_of(const Scenario& scenario) {
  Nodes nodes(scenario.topology.nodes.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  boost::disjoint_sets_with_storage<> groups(nodes.size());
  const auto join = [&groups](const std::vector<NodeIndex>& hosts) {
    for (const NodeIndex host : hosts) {
      groups.union_set(std::size_t{raw(host)}, std::size_t{raw(hosts.front())});
    }
  };
  if (scenario.servers.interconnect) {
    for (const formats::Server& server : scenario.topology.servers) {
      join(server.adapters);
    }
  }
  for (const formats::Job& job : scenario.jobs) {
    if (job.schedule && job.schedule->couples_ranks()) {
      join(job.hosts);
    }
  }
  groups.compress_sets(nodes.begin(), nodes.end());
  groups.normalize_sets(nodes.begin(), nodes.end());
  return {groups.parents().begin(), groups.parents().end()};
}

std::vector<bool> hosts_with_traffic(const Scenario& scenario) {
  std::vector<bool> has_traffic(scenario.topology.nodes.size());
  for (const formats::Flow& flow : scenario.flows) {
    for (const std::vector<NodeIndex>* hosts : {&flow.from, &flow.to}) {
      for (const NodeIndex host : *hosts) {
        has_traffic[raw(host)] = true;
      }
    }
  }
  return has_traffic;
}

// Lays each tier's nodes along a line from 0 to 1, on which a node's length is its share of the
// tier's traffic. Hosts are the first tier, and a switch lies near the nodes below it.
class Line {
 public:
  Line(const Scenario& scenario, const Nodes& leaders)
      : topology_(scenario.topology), spots_(leaders.size()) {
    constexpr double kIdleHostWeight = 0.01;
    const std::vector<bool> has_traffic = hosts_with_traffic(scenario);
    Nodes tier;
    for (std::size_t node = 0; node < spots_.size(); ++node) {
      if (!topology_.nodes[node].is_switch()) {
        spots_[node] = {.tier = 0, .weight = has_traffic[node] ? 1 : kIdleHostWeight};
        tier.push_back(node);
      }
    }
    std::vector<Nodes> tiers;
    while (!tier.empty()) {
      tiers.push_back(tier);
      tier = tier_above(tier);
    }
    if (!tiers.empty()) {
      sort_hosts(tiers.front(), leaders);
    }
    for (Nodes& each : tiers) {
      if (&each != &tiers.front()) {
        sort_switches(each);
      }
      lay_out(each);
    }
  }

  // 0 for a switch that no host can reach.
  double position(std::size_t node) const { return spots_[node].position; }

 private:
  struct Spot {
    int tier = -1;
    double weight = 0;
    double position = 0;
    double pull = 0;  // the positions of the nodes below, times the weight that each passes up
  };

  Nodes neighbours_in(int tier, std::size_t node) const {
    Nodes found;
    for (const formats::Port& port : topology_.nodes[node].ports) {
      if (port.peer && spots_[raw(port.peer->node)].tier == tier) {
        found.push_back(raw(port.peer->node));
      }
    }
    return found;
  }

  Nodes tier_above(const Nodes& below) {
    Nodes above;
    for (const std::size_t node : below) {
      for (const std::size_t next : neighbours_in(-1, node)) {
        if (std::exchange(spots_[next].tier, spots_[node].tier + 1) < 0) {
          above.push_back(next);
        }
      }
    }
    return above;
  }

  std::size_t first_above(std::size_t node) const {
    const Nodes above = neighbours_in(spots_[node].tier + 1, node);
    return above.empty() ? 0 : std::ranges::min(above);
  }

  // By pod and then by leaf, as a dump lists them in any order.
  void sort_hosts(Nodes& hosts, const Nodes& leaders) const {
    std::vector<std::tuple<std::size_t, std::size_t, std::size_t>> keys(spots_.size());
    for (const std::size_t host : hosts) {
      const std::size_t leaf = first_above(leaders[host]);
      keys[host] = {first_above(leaf), leaf, leaders[host]};
    }
    std::ranges::stable_sort(hosts, {}, [&keys](std::size_t host) { return keys[host]; });
  }

  // Rounding keeps switches that reach the same nodes in their order.
  void sort_switches(Nodes& switches) const {
    std::ranges::stable_sort(switches, {}, [this](std::size_t node) {
      return std::lround(spots_[node].pull / spots_[node].weight * 1e6);
    });
  }

  void lay_out(const Nodes& tier) {
    double total = 0;
    for (const std::size_t node : tier) {
      total += spots_[node].weight;
    }
    for (double before = 0; const std::size_t node : tier) {
      Spot& spot = spots_[node];
      spot.position = (before + spot.weight / 2) / total;
      before += spot.weight;
      const Nodes above = neighbours_in(spot.tier + 1, node);
      for (const std::size_t next : above) {
        const double share = spot.weight / static_cast<double>(above.size());
        spots_[next].weight += share;
        spots_[next].pull += share * spot.position;
      }
    }
  }

  const formats::Topology& topology_;
  std::vector<Spot> spots_;
};

}  // namespace

std::vector<Placement> place_nodes(const Scenario& scenario, unsigned most,
                                   const std::set<NodeIndex>& on_kernel_thread) {
  const Nodes leaders = leaders_of(scenario);
  std::vector<unsigned> stretches(leaders.size());  // of the line, by leader
  if (most > 1) {
    const Line line(scenario, leaders);
    for (std::size_t node = 0; node < leaders.size(); ++node) {
      stretches[node] = std::min(static_cast<unsigned>(line.position(node) * most), most - 1);
    }
    for (const NodeIndex node : on_kernel_thread) {
      stretches[leaders[raw(node)]] = 0;
    }
  }
  std::map<unsigned, sim::PartitionId> partitions;  // by stretch
  for (const std::size_t leader : leaders) {
    partitions[stretches[leader]] = {};
  }
  for (std::uint8_t next = 0; auto& [stretch, partition] : partitions) {
    partition = sim::PartitionId{next++};
  }
  std::vector<Placement> placements;
  placements.reserve(leaders.size());
  for (const std::size_t leader : leaders) {
    // Reports from outside any node come first, as reporter 0.
    placements.push_back({partitions[stretches[leader]], static_cast<sim::ReporterId>(leader + 1)});
  }
  return placements;
}

unsigned threads_that_pay(const Scenario& scenario) {
  // Fewer leave a partition too little to do in a window; docs/performance.md has the figures.
  constexpr std::ptrdiff_t kBusyHostsInPartition = 48;
  return static_cast<unsigned>(std::clamp<std::ptrdiff_t>(
      std::ranges::count(hosts_with_traffic(scenario), true) / kBusyHostsInPartition, 1,
      sim::kMostPartitions));
}

}  // namespace verbena::platform
