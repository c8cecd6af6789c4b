#include "verbena/host/sm/qos_setup.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <vector>

namespace verbena::sm {
namespace {

namespace port_info = wire::port_info;
namespace sl2vl = wire::sl2vl_table;
namespace arbitration = wire::vl_arbitration;

// As OpenSM does, a VL that the link lacks loses its upper bits: of four VLs, VL 6 becomes VL 2.
Vl fold(Vl vl, const Port& port) {
  const unsigned vls = std::bit_ceil(count_of(port_info::kOperationalVls.get(port.info)));
  return static_cast<Vl>(raw(vl) & (vls - 1));
}

void write_arbitration_table(Agents& agents, const Subnet& subnet, PortRef port,
                             std::span<const ArbitrationEntry> table, unsigned capacity,
                             const std::array<arbitration::Block, 2>& blocks) {
  const std::size_t length = std::min<std::size_t>(table.size(), capacity);
  for (unsigned half = 0; half < blocks.size(); ++half) {
    const unsigned first = half * arbitration::kBlockEntries;
    if (first >= capacity) {
      return;
    }
    AttributeData data{};
    for (unsigned entry = 0; entry < arbitration::kBlockEntries && first + entry < length;
         ++entry) {
      arbitration::vl(entry).set(data, fold(table[first + entry].vl, subnet[port]));
      arbitration::weight(entry).set(data, table[first + entry].weight);
    }
    wire::Mad request = set_request(arbitration::kId, data);
    arbitration::modifier::kBlock.set(request, blocks[half]);
    if (subnet[port.node].is_switch()) {
      arbitration::modifier::kPort.set(request, port.port);
    }
    agents.ask(port, request);
  }
}

void write_arbitration(Agents& agents, const Subnet& subnet, PortRef port, const PortQos& qos) {
  using enum arbitration::Block;
  const AttributeData& info = subnet[port].info;
  write_arbitration_table(agents, subnet, port, qos.low, port_info::kVlArbitrationLowCap.get(info),
                          {kLow, kLowUpper});
  write_arbitration_table(agents, subnet, port, qos.high,
                          port_info::kVlArbitrationHighCap.get(info), {kHigh, kHighUpper});
}

// VL 15 stays, because here it means "drop".
AttributeData mapping_for(const Port& port, const PortQos& qos) {
  AttributeData data{};
  for (unsigned sl = 0; sl < kServiceLevels; ++sl) {
    const Vl vl = qos.sl2vl[sl];
    sl2vl::kVls[sl].set(data, vl == kManagementVl ? vl : fold(vl, port));
  }
  return data;
}

// A switch's outputs, grouped by the mapping that they need.
using Mappings = std::map<AttributeData, std::vector<PortNumber>>;

void map_each_pair(Agents& agents, PortRef agent, const Mappings& mappings, unsigned port_count) {
  for (const auto& [mapping, outputs] : mappings) {
    wire::Mad request = set_request(sl2vl::kId, mapping);
    for (const PortNumber output : outputs) {
      sl2vl::modifier::kOutput.set(request, output);
      for (unsigned input = 0; input <= port_count; ++input) {
        sl2vl::modifier::kInput.set(request, static_cast<PortNumber>(input));
        agents.ask(agent, request);
      }
    }
  }
}

void map_each_output(Agents& agents, PortRef agent, const Mappings& mappings) {
  for (const auto& [mapping, outputs] : mappings) {
    wire::Mad request = set_request(sl2vl::kId, mapping);
    sl2vl::modifier::kAllInputs.set(request, true);
    for (const PortNumber output : outputs) {
      sl2vl::modifier::kOutput.set(request, output);
      agents.ask(agent, request);
    }
  }
}

// The commonest mapping goes to all ports. The others wait for its response, since a retry of it
// would otherwise overwrite them.
void map_all_then_exceptions(Agents& agents, PortRef agent, Mappings mappings) {
  const auto commonest =
      std::ranges::max_element(mappings, {}, [](const auto& group) { return group.second.size(); });
  wire::Mad for_all = set_request(sl2vl::kId, commonest->first);
  sl2vl::modifier::kAllInputs.set(for_all, true);
  sl2vl::modifier::kAllOutputs.set(for_all, true);
  mappings.erase(commonest);
  agents.ask(agent, for_all, [&agents, agent, rest = std::move(mappings)](const AttributeData&) {
    map_each_output(agents, agent, rest);
  });
}

}  // namespace

const PortQos& qos_of(const QosOptions& options, const Node& node, PortNumber port) {
  if (node.is_switch()) {
    return port == kManagementPort ? options.switch_port0 : options.switch_external;
  }
  return node.type == NodeType::kRouter ? options.router : options.adapter;
}

bool has_arbiter(const Port& port) {
  return port_info::kVlCap.get(port.info) > VlCount::k1;
}

void program_qos(Agents& agents, const Subnet& subnet, NodeIndex node, const QosOptions& options) {
  const Node& known = subnet[node];
  Mappings mappings;
  for (unsigned number = known.has_enhanced_port0() ? 0 : 1; number <= known.port_count();
       ++number) {
    const PortRef ref{node, static_cast<PortNumber>(number)};
    const Port& port = subnet[ref];
    if (port.holds_qos || (!port.peer && ref.port != kManagementPort)) {
      continue;
    }
    const PortQos& qos = qos_of(options, known, ref.port);
    if (has_arbiter(port)) {
      write_arbitration(agents, subnet, ref, qos);
    }
    if (known.is_switch()) {
      mappings[mapping_for(port, qos)].push_back(ref.port);
    } else if (port.has_capability(port_info::kHasSlMapping)) {
      agents.ask(ref, set_request(sl2vl::kId, mapping_for(port, qos)));
    }
  }

  const PortRef agent{node, kManagementPort};
  if (mappings.empty() || !subnet[agent].has_capability(port_info::kHasSlMapping)) {
    return;
  }
  if ((wire::switch_info::kOptimizedSl2Vl.get(known.switch_info) & 1) == 0) {
    map_each_pair(agents, agent, mappings, known.port_count());
  } else if (subnet[agent].holds_qos) {
    map_each_output(agents, agent, mappings);
  } else {
    map_all_then_exceptions(agents, agent, std::move(mappings));
  }
}

}  // namespace verbena::sm
