#include <fmt/format.h>

#include <set>

#include "verbena/cosim/analysis/audit/faults.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::audit {

Faults find_separate_subnets(const Tiers& tiers, PortRef manager) {
  const Topology& topology = tiers.topology();
  report::Finding finding{.kind = "separate-subnet"};
  std::set<NodeIndex> switches;
  std::vector<std::string> host_ports;
  for (const PortRef end : with_far_ends(topology, topology.links())) {
    if (tiers.is_in_subnet(end)) {
      continue;
    }
    finding.ports.push_back(end);
    if (topology[end.node].is_switch()) {
      switches.insert(end.node);
    } else if (topology[end.node].server) {
      host_ports.push_back(topology.port_name(end));
    }
  }
  if (finding.ports.empty()) {
    return {};
  }
  std::vector<std::string> parts;
  if (!switches.empty()) {
    std::vector<std::string> names;
    names.reserve(switches.size());
    for (const NodeIndex node : switches) {
      names.push_back(topology[node].name);
    }
    parts.push_back(fmt::format("{} ({})", report::counted(names.size(), "switch", "switches"),
                                report::listed(names)));
  }
  if (!host_ports.empty()) {
    parts.push_back(fmt::format("{} ({})", report::counted(host_ports.size(), "host port"),
                                report::listed(host_ports)));
  }
  finding.text = fmt::format(
      "Part of the fabric is not in the subnet of the manager at {}: {}. Adapters do not forward, "
      "and no cable between switches leads there. That part carries nothing until it has a subnet "
      "manager of its own, or such a cable.",
      topology.port_name(manager),
      parts.empty() ? cable_name(topology, finding.ports.front()) : report::listed(parts));
  return {{finding}};
}

}  // namespace verbena::audit
