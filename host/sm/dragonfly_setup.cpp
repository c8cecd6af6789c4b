#include "verbena/host/sm/dragonfly_setup.hpp"

#include <algorithm>

#include "verbena/host/sm/qos_setup.hpp"

namespace verbena::sm {
namespace {

wire::Mad lane_request(const DragonflyLanes& lanes, unsigned output, bool odd) {
  AttributeData data{};
  for (unsigned sl = 0; sl < kServiceLevels; ++sl) {
    wire::sl2vl_table::kVls[sl].set(data, static_cast<Vl>(sl % lanes.vl_pairs * 2 + (odd ? 1 : 0)));
  }
  wire::Mad request = set_request(wire::sl2vl_table::kId, data);
  wire::sl2vl_table::modifier::kOutput.set(request, static_cast<PortNumber>(output));
  return request;
}

enum class Inputs : bool { kAll, kOfOddVls };

void map_inputs(Agents& agents, PortRef agent, const DragonflyLanes& lanes, unsigned port_count,
                unsigned output, Inputs inputs) {
  for (unsigned input = 0; input <= port_count; ++input) {
    const bool odd = lanes.global[output] ? input == output : lanes.global[input];
    if (odd || inputs == Inputs::kAll) {
      wire::Mad request = lane_request(lanes, output, odd);
      wire::sl2vl_table::modifier::kInput.set(request, static_cast<PortNumber>(input));
      agents.ask(agent, request);
    }
  }
}

}  // namespace

VlCount fewest_vls(const Subnet& subnet, VlCount max_operational_vls) {
  VlCount fewest = max_operational_vls;
  for (const Node& node : subnet.nodes) {
    for (const Port& port : node.ports) {
      if (node.is_switch() && port.peer && subnet[port.peer->node].is_switch()) {
        fewest = std::min(fewest, port.state() == PortState::kActive
                                      ? wire::port_info::kOperationalVls.get(port.info)
                                      : wire::port_info::kVlCap.get(port.info));
      }
    }
  }
  return fewest;
}

std::vector<DragonflyLanes> plan_lanes(const Subnet& subnet, const Dragonfly& dragonfly,
                                       VlCount vls) {
  const SwitchGraph graph(subnet);
  std::vector<DragonflyLanes> by_node(subnet.nodes.size());
  for (SwitchIndex from = 0; from < graph.size(); ++from) {
    DragonflyLanes& lanes = by_node[raw(graph.switches[from].node)];
    lanes.vl_pairs = count_of(vls) / 2;
    for (const LinkIndex index : graph.switches[from].links) {
      const SwitchGraph::Link& link = graph.links[index];
      (dragonfly.is_global(from, link) ? lanes.global : lanes.local).set(raw(link.port));
    }
  }
  return by_node;
}

void program_lanes(Agents& agents, const Subnet& subnet, NodeIndex node,
                   const DragonflyLanes& lanes, bool is_forwarding) {
  const PortRef agent{node, kManagementPort};
  const unsigned ports = subnet[node].port_count();
  for (unsigned output = 1; output <= ports; ++output) {
    if (!lanes.local[output] && !lanes.global[output]) {
      continue;
    }
    if (is_forwarding || !has_optimized_sl2vl(subnet[node])) {
      map_inputs(agents, agent, lanes, ports, output, Inputs::kAll);
      continue;
    }
    // The exceptions wait for the response, since a retry would otherwise overwrite them.
    wire::Mad for_all = lane_request(lanes, output, false);
    wire::sl2vl_table::modifier::kAllInputs.set(for_all, true);
    agents.ask(agent, for_all, [&agents, agent, lanes, ports, output](const AttributeData&) {
      map_inputs(agents, agent, lanes, ports, output, Inputs::kOfOddVls);
    });
  }
}

}  // namespace verbena::sm
