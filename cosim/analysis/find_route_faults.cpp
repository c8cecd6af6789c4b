#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/firmware/regs/forwarding.hpp"

namespace verbena::platform {
namespace {

enum class Outcome : std::uint8_t { kArrives, kDeadEnd, kLoop };

// Follows the switches' forwarding tables.
class Tracer {
 public:
  explicit Tracer(const Platform& platform)
      : platform_(platform), topology_(platform.topology()), known_(topology_.nodes.size()) {
    for (std::size_t node = 0; node < known_.size(); ++node) {
      known_[node].is_switch = topology_.nodes[node].is_switch();
    }
  }

  // What becomes of a packet that comes in at `at`. Traces to one LID share their work.
  Outcome trace(PortRef at, Lid lid) {
    std::optional<Outcome> outcome;
    for (path_.clear(); !outcome;) {
      if (Known& known = known_[raw(at.node)]; !known.is_switch) {
        outcome = platform_.port(at).has_lid(lid) ? Outcome::kArrives : Outcome::kDeadEnd;
      } else if (known.lid == lid) {
        outcome = known.outcome;
      } else {
        known.lid = lid;
        known.outcome = Outcome::kLoop;  // if this trace meets it again
        path_.push_back(at.node);
        if (const auto next = step(at.node, lid)) {
          at = *next;
        } else {
          outcome = Outcome::kDeadEnd;
        }
      }
    }
    for (const NodeIndex node : path_) {
      known_[raw(node)].outcome = *outcome;
    }
    return *outcome;
  }

  // Of a route that fails: the outputs of its loop, or else the one where it ends.
  std::vector<PortRef> fault(PortRef at, Lid lid) {
    std::vector<PortRef> outputs;
    for (std::optional<PortRef> next = at; next && topology_[next->node].is_switch();
         next = step(next->node, lid)) {
      if (const auto again = std::ranges::find(outputs, next->node, &PortRef::node);
          again != outputs.end()) {
        return {again, outputs.end()};
      }
      outputs.push_back({next->node, output(next->node, lid)});
    }
    return {outputs.empty() ? topology_[at].peer.value() : outputs.back()};
  }

 private:
  // A trace for each pair of hosts is too many to ask the chips each time.
  struct Known {
    bool is_switch = false;
    Outcome outcome = Outcome::kArrives;  // of the last trace through it,
    Lid lid = kNoLid;                     // which went here
    std::vector<std::uint8_t> table;
    std::vector<std::optional<PortRef>> peers;  // by port, if it is active
  };

  void read_switch(NodeIndex node, Known& known) const {
    using namespace regs::forwarding;
    known.table.resize(raw(platform_.peek<Limits>({node}).linear_top) + 1U);
    platform_.peek(node, LinearTable::kPlace.address(), known.table);
    known.peers.resize(topology_[node].port_count() + 1U);
    for (unsigned number = 1; number < known.peers.size(); ++number) {
      if (const PortRef out{node, static_cast<PortNumber>(number)};
          platform_.port(out).state() == PortState::kActive) {
        known.peers[number] = platform_.peer(out);
      }
    }
  }

  PortNumber output(NodeIndex node, Lid lid) {
    Known& known = known_[raw(node)];
    if (known.table.empty()) {
      read_switch(node, known);
    }
    return raw(lid) < known.table.size() ? PortNumber{known.table[raw(lid)]} : kNoPort;
  }

  std::optional<PortRef> step(NodeIndex node, Lid lid) {
    const unsigned port = raw(output(node, lid));
    const std::vector<std::optional<PortRef>>& peers = known_[raw(node)].peers;
    return port < peers.size() ? peers[port] : std::nullopt;
  }

  const Platform& platform_;
  const formats::Topology& topology_;
  std::vector<Known> known_;  // by node
  std::vector<NodeIndex> path_;
};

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

FailuresByOutcome trace_flow(const Platform& platform, Tracer& tracer, const Flows::Flow& flow) {
  const formats::Topology& topology = platform.topology();
  FailuresByOutcome failures;
  const auto trace = [&](PortRef source, PortRef entry, Lid lid, std::size_t pairs) {
    if (const Outcome outcome = tracer.trace(entry, lid); outcome != Outcome::kArrives) {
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

report::Finding describe(const Platform& platform, Tracer& tracer, const Flows::Flow& flow,
                         Outcome outcome, const Failures& failures) {
  const formats::Topology& topology = platform.topology();
  std::vector<PortRef> ports =
      tracer.fault(topology[failures.first_source].peer.value(), failures.first_lid);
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
  Tracer tracer(platform);
  for (const Flows::Flow& flow : flows.all()) {
    if (!flow.absent.empty()) {
      findings.push_back(describe_absent(platform.topology(), flow));
    }
    if (flow.group == kNoLid) {
      for (const auto& [outcome, failures] : trace_flow(platform, tracer, flow)) {
        findings.push_back(describe(platform, tracer, flow, outcome, failures));
      }
    }
  }
  return findings;
}

}  // namespace verbena::platform
