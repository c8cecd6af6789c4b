#include "verbena/cosim/analysis/audit/permutations.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <tuple>

#include "verbena/cosim/analysis/audit/faults.hpp"
#include "verbena/cosim/analysis/audit/route_census.hpp"

namespace verbena::audit {
namespace {

// An output's VL, as RouteCensus::Channel::index numbers them. A path starts at the sender's port.
using ChannelId = std::size_t;
using Path = std::vector<ChannelId>;

constexpr std::size_t port_of(ChannelId channel) {
  return channel / 2;
}

// The steady rates of flows in a lossless fabric, taken as fluids.
//
// An output serves its inputs in turn, so it grants each input at most one rate, its "grant". If an
// input brings more than that, its buffer fills, and the output before it gets credits only as fast
// as the buffer drains. That output's grant then falls, for all its flows alike. The model lowers
// and raises every grant step by step, until no link is overfull and none is held back needlessly.
class FluidModel {
 public:
  // `capacities` is by PortId.
  FluidModel(const std::vector<double>& capacities, const std::vector<Path>& paths)
      : capacities_(capacities),
        paths_(paths),
        rates_(paths.size()),
        grants_(capacities.size() * 2) {
    std::vector<std::tuple<ChannelId, ChannelId, std::uint32_t>> hops;
    for (std::uint32_t flow = 0; flow < paths.size(); ++flow) {
      for (std::size_t hop = 1; hop < paths[flow].size(); ++hop) {
        hops.emplace_back(paths[flow][hop], paths[flow][hop - 1], flow);
      }
    }
    std::ranges::sort(hops);
    for (const auto& [output, before, flow] : hops) {
      if (queues_.empty() || queues_.back().output != output || queues_.back().before != before) {
        queues_.push_back({output, before, flows_.size()});
      }
      if (outputs_.empty() || outputs_.back() != output) {
        outputs_.push_back(output);
        grants_[output] = capacities[port_of(output)];
      }
      flows_.push_back(flow);
      ++queues_.back().flow_count;
    }
  }

  // By flow. The later steps are averaged, since the rates ripple around their level.
  std::vector<double> solve() {
    constexpr unsigned kSteps = 60;
    constexpr unsigned kAveraged = 20;
    std::vector<double> means(paths_.size());
    std::vector<OutputState> states(grants_.size());
    for (unsigned step = 0; step < kSteps; ++step) {
      for (std::size_t flow = 0; flow < paths_.size(); ++flow) {
        const Path& path = paths_[flow];
        rates_[flow] = path.empty() ? 0 : std::min(capacities_[port_of(path[0])], grants_[path[1]]);
        means[flow] += step >= kSteps - kAveraged ? rates_[flow] / kAveraged : 0;
      }
      adjust_grants(states);
    }
    return means;
  }

 private:
  // The flows that come to an output through one input.
  struct Queue {
    ChannelId output = 0;
    ChannelId before = 0;  // the output at the other end of that input's cable
    std::size_t first_flow = 0;
    std::size_t flow_count = 0;
  };

  struct OutputState {
    double sent = 0;
    double largest_input = 0;
    double room_ahead = 2;  // the factor by which the next switch could take more
  };

  void adjust_grants(std::vector<OutputState>& states) {
    for (const Queue& queue : queues_) {
      double offered = 0;
      for (const std::uint32_t flow :
           std::span(flows_).subspan(queue.first_flow, queue.flow_count)) {
        offered += rates_[flow];
      }
      const double grant = grants_[queue.output];
      OutputState& state = states[queue.output];
      state.sent += std::min(offered, grant);
      state.largest_input = std::max(state.largest_input, offered);
      double& room = states[queue.before].room_ahead;
      room = std::min(room, grant / offered);
    }
    for (const ChannelId output : outputs_) {
      const OutputState& state = states[output];
      const double link = capacities_[port_of(output)];
      const double left_by_other_vl = std::max(link - states[output ^ 1].sent, link / 2);
      const double room = std::min(left_by_other_vl / state.sent, state.room_ahead);
      double& grant = grants_[output];
      // A grant that no input uses in full would fall for many steps without any effect.
      const double effective = room < 1 ? std::min(grant, state.largest_input) : grant;
      grant = std::min(effective * std::sqrt(room), link);
    }
    for (const ChannelId output : outputs_) {
      states[output] = {};
    }
  }

  const std::vector<double>& capacities_;
  const std::vector<Path>& paths_;
  std::vector<Queue> queues_;
  std::vector<std::uint32_t> flows_;  // of all queues, one queue after the other
  std::vector<ChannelId> outputs_;    // of switches, that carry a flow
  std::vector<double> rates_;         // by flow
  std::vector<double> grants_;        // by ChannelId
};

// Empty if the route does not arrive.
Path path_between(const Topology& topology, const PortNumbering& numbering, const Routes& routes,
                  const Routes::Host& from, const Routes::Host& to) {
  Path path{RouteCensus::Channel{numbering.id(from.port)}.index()};
  for (PortRef input = from.switch_port; topology[input.node].is_switch();) {
    const PortRef output{input.node, routes.output(input.node, to.lid)};
    if (raw(output.port) > topology[input.node].port_count() || !topology[output].peer ||
        std::ranges::count(path, numbering.id(output), port_of) > 0) {
      break;
    }
    const bool is_last = output == to.switch_port;
    const unsigned vl = is_last ? 0 : vl_of_hop(routes, input, output.port);
    path.push_back(RouteCensus::Channel{numbering.id(output), vl}.index());
    if (is_last) {
      return path;
    }
    input = topology[output].peer.value();
  }
  return {};
}

// By PortId: the payload that a link carries in full packets, and that a host's bus lets through.
std::vector<double> payload_capacities(const formats::Scenario& scenario,
                                       const PortNumbering& numbering) {
  constexpr double kHeaderAndCrcBytes = 26;
  const Topology& topology = scenario.topology;
  const double payload = bytes_of(scenario.fabric.mtu);
  std::vector<double> capacities(numbering.size());
  for (const PortRef port : with_far_ends(topology, topology.links())) {
    const formats::Hardware& hardware = scenario.hardware_of(port.node);
    double gbps = gbps_of(topology, port) * (1 - hardware.link_overhead) * payload /
                  (payload + kHeaderAndCrcBytes);
    if (const auto bus = hardware.nics.pcie_rate(); bus && topology[port.node].server) {
      gbps = std::min(gbps, bus->gigabits_per_second);
    }
    capacities[numbering.id(port)] = gbps;
  }
  return capacities;
}

double sum_of_fair_shares(const std::vector<double>& capacities, const std::vector<Path>& paths) {
  std::vector<unsigned> flows(capacities.size());
  for (const Path& path : paths) {
    for (const ChannelId channel : path) {
      ++flows[port_of(channel)];
    }
  }
  double sum = 0;
  for (const Path& path : paths) {
    const auto share = [&](ChannelId hop) {
      return capacities[port_of(hop)] / flows[port_of(hop)];
    };
    sum += path.empty()
               ? 0
               : share(std::ranges::min(path, {}, share)) / capacities[port_of(path.front())];
  }
  return sum;
}

}  // namespace

std::optional<PermutationRates> rate_permutations(const formats::Scenario& scenario,
                                                  const Routes& routes) {
  constexpr std::size_t kFlowsWanted = 10'000;
  const Topology& topology = scenario.topology;
  std::vector<Routes::Host> hosts = routes.hosts;
  std::erase_if(hosts, [&](const Routes::Host& host) {
    return topology[host.port.node].first_cabled_port() != host.port.port;
  });
  if (hosts.size() < 2) {
    return std::nullopt;
  }
  const PortNumbering numbering(topology);
  const std::vector<double> capacities = payload_capacities(scenario, numbering);
  PermutationRates result{
      static_cast<unsigned>(std::clamp<std::size_t>(kFlowsWanted / hosts.size(), 4, 200))};
  const auto flows = static_cast<double>(result.permutations * hosts.size());
  std::mt19937_64 random(scenario.run.seed);
  std::vector<Path> paths(hosts.size());
  for (unsigned round = 0; round < result.permutations; ++round) {
    // Each host sends to the next in a random order, so none sends to itself.
    std::ranges::shuffle(hosts, random);
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      paths[host] =
          path_between(topology, numbering, routes, hosts[host], hosts[(host + 1) % hosts.size()]);
    }
    result.effective_bisection += sum_of_fair_shares(capacities, paths) / flows;
    const std::vector<double> rates = FluidModel(capacities, paths).solve();
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      result.mean_gbps += rates[host] / flows;
      result.share_of_link += rates[host] / gbps_of(topology, hosts[host].port) / flows;
    }
  }
  return result;
}

}  // namespace verbena::audit
