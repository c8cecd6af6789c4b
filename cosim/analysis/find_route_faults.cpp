#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/analysis/route_walker.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::platform {
namespace {

using Outcome = Route::Outcome;

// The outputs to blame for a route that fails: those of its loop, or else the one where it ends.
std::vector<PortRef> faulty_outputs(const formats::Topology& topology, RouteWalker& walker,
                                    PortRef source, Lid lid) {
  const Route& route = walker.follow(topology[source].peer.value(), lid);
  const NodeIndex last = route.end.node;
  if (route.outcome == Outcome::kLoop) {
    std::vector<PortRef> loop;
    for (const Crossing& crossing : route.crossings) {
      if (!loop.empty() || crossing.output.node == last) {
        loop.push_back(crossing.output);
      }
    }
    return loop;
  }
  if (topology[last].is_switch()) {
    return {PortRef{last, walker.output(last, lid)}};
  }
  return {route.crossings.empty() ? source : route.crossings.back().output};
}

// The pairs of one flow that fail in one way.
struct Failures {
  std::uint64_t pairs = 0;
  PortRef first_source;
  Lid first_lid{};

  void add(PortRef source, Lid lid, std::size_t count) {
    if (pairs == 0) {
      first_source = source;
      first_lid = lid;
    }
    pairs += count;
  }
};

using FailuresByOutcome = std::map<Outcome, Failures>;

FailuresByOutcome trace_flow(const Platform& platform, RouteWalker& walker,
                             const Flows::Flow& flow) {
  const formats::Topology& topology = platform.topology();
  FailuresByOutcome failures;
  const auto trace = [&](PortRef source, PortRef entry, Lid lid, std::size_t pairs) {
    if (const Outcome outcome = walker.outcome(entry, lid); outcome != Outcome::kArrives) {
      failures[outcome].add(source, lid, pairs);
    }
  };

  // Senders on one switch that send to all receivers share their routes.
  std::map<NodeIndex, std::vector<PortRef>> by_switch;
  std::vector<std::optional<PortRef>> sender_at(flow.lids.size());
  for (const auto& [port, destinations, reachable] : flow.senders) {
    if (traffic::has_fixed_partner(flow.spec.profile.pattern)) {
      trace(port, topology[port].peer.value(), destinations[0], 1);
      continue;
    }
    by_switch[topology[port].peer->node].push_back(port);
    if (destinations.own_place) {
      sender_at[*destinations.own_place] = port;
    }
  }
  struct Group {
    PortRef first, last;
    PortRef entry;  // of the first
    std::size_t size;
  };
  std::vector<Group> groups;
  groups.reserve(by_switch.size());
  for (const auto& [node, sources] : by_switch) {
    groups.push_back(
        {sources.front(), sources.back(), topology[sources.front()].peer.value(), sources.size()});
  }
  for (std::size_t place = 0; place < flow.lids.size(); ++place) {
    const std::optional<PortRef>& own = sender_at[place];
    const NodeIndex own_switch = own ? topology[*own].peer->node : NodeIndex{UINT32_MAX};
    for (const auto& [first, last, entry, size] : groups) {
      if (entry.node != own_switch) {
        trace(first, entry, flow.lids[place], size);
      } else if (size > 1) {
        const PortRef other = first == own ? last : first;
        trace(other, topology[other].peer.value(), flow.lids[place], size - 1);
      }
    }
  }
  return failures;
}

std::string host_with(const Platform& platform, const Flows::Flow& flow, Lid lid) {
  const formats::Topology& topology = platform.topology();
  const auto host = std::ranges::find_if(flow.spec.to, [&](NodeIndex node) {
    const auto port = topology[node].first_cabled_port();
    return port && platform.port({node, *port}).state() == PortState::kActive &&
           platform.port({node, *port}).has_lid(lid);
  });
  return host == flow.spec.to.end() ? fmt::format("LID {}", raw(lid))
                                    : fmt::format("{} (LID {})", topology[*host].name, raw(lid));
}

report::Finding describe(const Platform& platform, RouteWalker& walker, const Flows::Flow& flow,
                         Outcome outcome, const Failures& failures) {
  const formats::Topology& topology = platform.topology();
  std::vector<PortRef> ports =
      faulty_outputs(topology, walker, failures.first_source, failures.first_lid);
  const std::string route = fmt::format(
      "{} of flow {}: the route from {} to {}",
      report::counted(failures.pairs, "pair of hosts", "pairs of hosts"), flow.spec.name,
      topology[failures.first_source.node].name, host_with(platform, flow, failures.first_lid));
  if (outcome == Outcome::kLoop) {
    return {.kind = "routing-loop",
            .text = fmt::format("The forwarding tables loop for {} goes round {}.", route,
                                fmt::join(port_names(topology, ports), " -> ")),
            .ports = ports,
            .flows = {flow.spec.name}};
  }
  const PortRef end = ports.front();
  std::string where = fmt::format("{}, which does not lead there", topology.port_name(end));
  if (raw(end.port) > topology[end.node].port_count()) {
    where = fmt::format("{}, which has no entry for it", topology[end.node].name);
    ports.clear();
  }
  return {.kind = "unreachable",
          .text = fmt::format("Packets are lost for {} ends at {}.", route, where),
          .ports = ports,
          .flows = {flow.spec.name}};
}

report::Finding describe_absent(const formats::Topology& topology, const Flows::Flow& flow) {
  std::vector<std::string> names;
  names.reserve(flow.absent.size());
  for (const NodeIndex host : flow.absent) {
    names.push_back(topology[host].name);
  }
  return {.kind = "unreachable",
          .text = fmt::format("Flow {} leaves out {} that the subnet manager cannot reach: {}.",
                              flow.spec.name, report::counted(names.size(), "host"),
                              report::listed(names)),
          .flows = {flow.spec.name}};
}

}  // namespace

Findings find_route_faults(const Platform& platform, const Flows& flows) {
  Findings findings;
  RouteWalker walker(platform);
  for (const Flows::Flow& flow : flows.all()) {
    if (!flow.absent.empty()) {
      findings.push_back(describe_absent(platform.topology(), flow));
    }
    if (flow.group == kNoLid) {
      for (const auto& [outcome, failures] : trace_flow(platform, walker, flow)) {
        findings.push_back(describe(platform, walker, flow, outcome, failures));
      }
    }
  }
  return findings;
}

}  // namespace verbena::platform
