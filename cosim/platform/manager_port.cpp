#include "verbena/cosim/platform/manager_port.hpp"

#include <algorithm>

namespace verbena::platform {
namespace {

using formats::NodeIndex;
using formats::PortRef;
using formats::Topology;

// For each node, the first node of the part of the fabric that it is in. Only switches join parts.
std::vector<NodeIndex> label_parts(const Topology& topology) {
  std::vector<NodeIndex> labels(topology.nodes.size());
  std::vector<bool> seen(labels.size());
  for (std::uint32_t first = 0; first < labels.size(); ++first) {
    if (seen[first]) {
      continue;
    }
    seen[first] = true;
    for (std::vector<NodeIndex> open{NodeIndex{first}}; !open.empty();) {
      const formats::Node& node = topology[open.back()];
      labels[raw(open.back())] = NodeIndex{first};
      open.pop_back();
      for (const formats::Port& port : node.ports) {
        if (port.peer && node.is_switch() && topology[port.peer->node].is_switch() &&
            !seen[raw(port.peer->node)]) {
          seen[raw(port.peer->node)] = true;
          open.push_back(port.peer->node);
        }
      }
    }
  }
  return labels;
}

}  // namespace

PortRef manager_port(const formats::Scenario& scenario) {
  if (scenario.manager.port) {
    return {*scenario.manager.host, *scenario.manager.port};
  }
  const Topology& topology = scenario.topology;
  const std::vector<NodeIndex> parts = label_parts(topology);
  const auto part_of = [&](PortRef port) { return raw(parts[raw(topology[port].peer->node)]); };

  std::vector<PortRef> candidates;
  std::vector<std::size_t> hosts_in_part(parts.size());
  const auto& chosen = scenario.manager.host;
  for (const NodeIndex host : chosen ? std::vector{*chosen} : topology.hosts()) {
    if (const auto port = topology[host].first_cabled_port()) {
      ++hosts_in_part[part_of(candidates.emplace_back(host, *port))];
    }
  }
  if (candidates.empty()) {
    throw InputError({scenario.input},
                     "no host has a cable, so the subnet manager has nowhere to run");
  }
  return *std::ranges::max_element(candidates, {},
                                   [&](PortRef port) { return hosts_in_part[part_of(port)]; });
}

std::vector<PortRef> subnet_ports(const Topology& topology, PortRef member) {
  const std::vector<NodeIndex> parts = label_parts(topology);
  const NodeIndex part = parts[raw(topology[member].peer->node)];
  const auto joins = [&](PortRef end) {
    return end == member || (topology[end.node].is_switch() && parts[raw(end.node)] == part);
  };
  std::vector<PortRef> ports;
  for (const PortRef end : topology.links()) {
    if (const PortRef other = *topology[end].peer; joins(end) || joins(other)) {
      ports.insert(ports.end(), {end, other});
    }
  }
  return ports;
}

}  // namespace verbena::platform
