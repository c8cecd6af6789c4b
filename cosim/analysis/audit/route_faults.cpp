#include "verbena/cosim/analysis/audit/route_faults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "verbena/cosim/analysis/audit/typical.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::audit {
namespace {

using Channel = RouteCensus::Channel;

std::string circle_of(const Topology& topology, const std::vector<PortRef>& outputs) {
  std::string text;
  for (const PortRef output : outputs) {
    text += (text.empty() ? "" : " -> ") + topology.port_name(output);
  }
  return text;
}

std::string destinations_of(const Topology& topology, const RouteCensus::Failure& failure) {
  std::vector<std::string> names;
  names.reserve(failure.destinations.size());
  for (const Routes::Host& host : failure.destinations) {
    names.push_back(fmt::format("{} (LID {})", topology[host.port.node].name, raw(host.lid)));
  }
  return report::listed(names);
}

// `describe` words one place, and adds its ports to the finding.
template <class Place, class Describe>
void add_failures(const std::map<Place, RouteCensus::Failure>& failures, report::Finding finding,
                  Describe describe, Faults& faults) {
  std::vector<const std::pair<const Place, RouteCensus::Failure>*> worst_first;
  std::uint64_t pairs = 0;
  for (const auto& failure : failures) {
    worst_first.push_back(&failure);
    pairs += failure.second.pairs;
  }
  std::ranges::stable_sort(worst_first, std::greater(),
                           [](const auto* failure) { return failure->second.pairs; });
  std::vector<std::string> items;
  items.reserve(failures.size());
  for (const auto* failure : worst_first) {
    items.push_back(describe(failure->first, failure->second, finding.ports));
  }
  finding.text += fmt::format(
      ": {}. {}", itemised(items),
      pairs == 0 ? "No route between hosts is affected, only packets from switches, such as traps."
                 : fmt::format("Packets are lost for {}.",
                               report::counted(pairs, "pair of hosts", "pairs of hosts")));
  if (!items.empty()) {
    faults.push_back({std::move(finding)});
  }
}

struct Step {
  Channel channel;
  unsigned next_output = 0;
};

std::vector<PortRef> cycle_from(Channel first, const std::vector<Step>& path,
                                const PortNumbering& numbering) {
  std::vector<PortRef> cycle;
  for (const Step& step : path) {
    if (!cycle.empty() || step.channel.index() == first.index()) {
      cycle.push_back(numbering.port(step.channel.port));
    }
  }
  return cycle;
}

// A depth-first search of the channel dependency graph. The result is empty if it has no cycle.
std::vector<PortRef> first_cycle(const Topology& topology, const Routes& routes,
                                 const RouteCensus& census) {
  enum class State : std::uint8_t { kNew, kOnPath, kDone };
  std::vector<State> states(census.awaited.size());
  std::vector<Step> path;
  const auto enter = [&](Channel channel) {
    if (states[channel.index()] == State::kNew && census.awaited[channel.index()].any()) {
      states[channel.index()] = State::kOnPath;
      path.push_back({channel});
    }
  };
  for (std::size_t start = 0; start < states.size(); ++start) {
    for (enter({static_cast<PortId>(start / 2), static_cast<unsigned>(start % 2)});
         !path.empty();) {
      const Channel channel = path.back().channel;
      const PortRef input = topology[census.numbering.port(channel.port)].peer.value();
      const auto output = static_cast<PortNumber>(path.back().next_output++);
      if (raw(output) > topology[input.node].port_count()) {
        states[channel.index()] = State::kDone;
        path.pop_back();
      } else if (census.awaited[channel.index()][raw(output)]) {
        const Channel next{census.numbering.id({input.node, output}),
                           vl_of_hop(routes, input, output)};
        if (states[next.index()] == State::kOnPath) {
          return cycle_from(next, path, census.numbering);
        }
        enter(next);
      }
    }
  }
  return {};
}

struct Overload {
  PortRef port;
  std::uint64_t routes = 0;
  double fair = 0;  // its share of its peers' routes, by rate
};

// The sets of outputs that could take each other's routes: a switch's up-links, the links that come
// down to it, and parallel cables within a tier.
std::vector<std::vector<PortRef>> peer_outputs(const Tiers& tiers, NodeIndex node) {
  const Topology& topology = tiers.topology();
  std::vector<std::vector<PortRef>> sets{tiers.ports(node, Direction::kUp), {}};
  for (const PortRef up : sets.front()) {
    sets.back().push_back(topology[up].peer.value());
  }
  std::map<NodeIndex, std::vector<PortRef>> parallel;
  for (const PortRef port : tiers.ports(node, Direction::kSideways)) {
    parallel[topology[port].peer->node].push_back(port);
  }
  for (auto& [neighbour, ports] : parallel) {
    sets.push_back(std::move(ports));
  }
  return sets;
}

// A link that could carry its routes with every host at full rate is no fault. A slow cable is a
// fault of its own, so its routes are weighed as if it were as fast as its peers.
void add_overloads(const Topology& topology, const RouteCensus& census,
                   const std::vector<PortRef>& peers, double routes_per_gbps_of_a_host,
                   std::vector<Overload>& overloads) {
  constexpr double kFarMore = 1.5;
  const auto routes_of = [&](PortRef port) {
    return census.routes_by_port[census.numbering.id(port)];
  };
  double routes = 0;
  double gbps = 0;
  double fastest = 0;
  for (const PortRef port : peers) {
    routes += static_cast<double>(routes_of(port));
    gbps += gbps_of(topology, port);
    fastest = std::max(fastest, gbps_of(topology, port));
  }
  for (const PortRef port : peers) {
    const double fair = routes * fastest / gbps;
    if (const auto own = static_cast<double>(routes_of(port));
        own > kFarMore * fair && own > routes_per_gbps_of_a_host * fastest) {
      overloads.push_back({port, routes_of(port), fair});
    }
  }
}

}  // namespace

Faults find_broken_routes(const Topology& topology, const RouteCensus& census) {
  const auto describe_hole = [&](PortRef entry, const RouteCensus::Failure& failure,
                                 std::vector<PortRef>& ports) {
    const std::string hosts = destinations_of(topology, failure);
    if (entry.port == kNoPort) {
      ports.push_back({entry.node, kManagementPort});
      return fmt::format("{} has no entry for {}", topology[entry.node].name, hosts);
    }
    ports.push_back(entry);
    return fmt::format("{} does not lead to {}", topology.port_name(entry), hosts);
  };
  const auto describe_loop = [&](const std::vector<PortRef>& loop,
                                 const RouteCensus::Failure& failure, std::vector<PortRef>& ports) {
    ports.insert(ports.end(), loop.begin(), loop.end());
    return fmt::format("packets for {} go round {}", destinations_of(topology, failure),
                       circle_of(topology, loop));
  };
  Faults faults;
  add_failures(census.holes, {.kind = "unreachable", .text = "The forwarding tables have holes"},
               describe_hole, faults);
  add_failures(census.loops, {.kind = "routing-loop", .text = "The forwarding tables loop"},
               describe_loop, faults);
  return faults;
}

Faults find_credit_loop(const Topology& topology, const Routes& routes, const RouteCensus& census) {
  const std::vector<PortRef> cycle = first_cycle(topology, routes, census);
  if (cycle.empty()) {
    return {};
  }
  return {{{.kind = "deadlock",
            .text = fmt::format(
                "The routes have a credit loop: {}. If these links' buffers fill at once, each "
                "waits for the next and all traffic across them stops. {}",
                circle_of(topology, cycle),
                routes.engine == "file"
                    ? "A table dump has no VLs, so the real cluster is safe if its engine spreads "
                      "these routes over VLs, as DFSSSP and torus-2QoS do."
                    : "sm.routing = \"auto\" gives routes without one."),
            .fails_run = true,
            .ports = cycle}}};
}

Faults find_overloaded_links(const Tiers& tiers, const RouteCensus& census) {
  const Topology& topology = tiers.topology();
  std::vector<std::vector<PortRef>> peer_sets;
  std::vector<PortRef> host_links;
  for (const std::vector<NodeIndex>& tier : tiers.all()) {
    for (const NodeIndex node : tier) {
      std::ranges::move(peer_outputs(tiers, node), std::back_inserter(peer_sets));
      std::ranges::copy(tiers.ports(node, Direction::kToHost), std::back_inserter(host_links));
    }
  }
  if (host_links.empty()) {
    return {};
  }
  const double routes_per_gbps_of_a_host =
      static_cast<double>(host_links.size() - 1) /
      median_of(host_links, [&](PortRef port) { return gbps_of(topology, port); });
  std::vector<Overload> overloads;
  for (const std::vector<PortRef>& peers : peer_sets) {
    add_overloads(topology, census, peers, routes_per_gbps_of_a_host, overloads);
  }
  if (overloads.empty()) {
    return {};
  }
  std::ranges::stable_sort(overloads, std::greater(), &Overload::routes);
  std::vector<std::string> items;
  std::vector<PortRef> ports;
  for (const Overload& link : overloads) {
    items.push_back(fmt::format("{} has {}, where its share is {:.0f}",
                                cable_name(topology, link.port), report::with_commas(link.routes),
                                link.fair));
    ports.push_back(link.port);
  }
  const Overload& worst = overloads.front();
  const bool is_one = overloads.size() == 1;
  const double share =
      routes_per_gbps_of_a_host * gbps_of(topology, worst.port) / static_cast<double>(worst.routes);
  return {
      {.finding = {.kind = "route-imbalance",
                   .text = fmt::format(
                       "{} far more routes than {} peers: {}. When every host sends to every "
                       "other, those across {} get at most {} of their rate.",
                       is_one ? "1 link carries" : report::counted(ports.size(), "link") + " carry",
                       is_one ? "its" : "their", itemised(items), topology.port_name(worst.port),
                       report::percent(share)),
                   .ports = ports},
       .cause = "the uneven spread of the routes",
       .bottlenecks = ports}};
}

}  // namespace verbena::audit
