#include "verbena/host/sm/qos_setup.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "verbena/host/sm/port_setup.hpp"

namespace verbena::sm {
namespace {

namespace port_info = wire::port_info;
namespace sl2vl = wire::sl2vl_table;
namespace arbitration = wire::vl_arbitration;

Vl fold(Vl vl, const Port& port) {
  return fold_vl(vl, port_info::kOperationalVls.get(port.info));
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

void write_low(Agents& agents, const Subnet& subnet, PortRef port, const PortQos& qos) {
  write_arbitration_table(agents, subnet, port, qos.low,
                          port_info::kVlArbitrationLowCap.get(subnet[port].info),
                          {arbitration::Block::kLow, arbitration::Block::kLowUpper});
}

void write_high(Agents& agents, const Subnet& subnet, PortRef port, const PortQos& qos) {
  write_arbitration_table(agents, subnet, port, qos.high,
                          port_info::kVlArbitrationHighCap.get(subnet[port].info),
                          {arbitration::Block::kHigh, arbitration::Block::kHighUpper});
}

// VL 15 stays, because here it means "drop".
AttributeData mapping_for(const Port& port, const Sl2VlTable& table) {
  AttributeData data{};
  for (unsigned sl = 0; sl < kServiceLevels; ++sl) {
    const Vl vl = table[sl];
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

std::vector<PortRef> ports_to_write(const Subnet& subnet, NodeIndex node) {
  const Node& known = subnet[node];
  std::vector<PortRef> found;
  for (unsigned number = known.has_enhanced_port0() ? 0 : 1; number <= known.port_count();
       ++number) {
    const PortRef ref{node, static_cast<PortNumber>(number)};
    if (!subnet[ref].holds_qos && (subnet[ref].peer || ref.port == kManagementPort)) {
      found.push_back(ref);
    }
  }
  return found;
}

void write_vlarb_scopes(Agents& agents, Subnet& subnet, PortRef port, const SubnetPolicy& policy) {
  const std::vector<const VlarbScope*> scopes = policy.vlarb_scopes(port);
  if (scopes.empty() || !has_arbiter(subnet[port])) {
    return;
  }
  const auto gives = [&](auto key) {
    return std::ranges::any_of(scopes,
                               [&](const VlarbScope* scope) { return (scope->*key).has_value(); });
  };
  const PortQos qos = policy.arbitration(port);
  if (gives(&VlarbScope::low)) {
    write_low(agents, subnet, port, qos);
  }
  if (gives(&VlarbScope::high)) {
    write_high(agents, subnet, port, qos);
  }
  if (gives(&VlarbScope::high_limit)) {
    set_high_limit(agents, subnet, port, qos.high_limit);
  }
}

void write_sl2vl_scopes(Agents& agents, const Subnet& subnet, PortRef output,
                        const SubnetPolicy& policy) {
  const Node& node = subnet[output.node];
  const PortRef agent = node.is_switch() ? PortRef{output.node, kManagementPort} : output;
  if (!subnet[agent].has_capability(port_info::kHasSlMapping)) {
    return;
  }
  const unsigned inputs = node.is_switch() ? node.port_count() + 1 : 1;
  Mappings inputs_by_mapping;
  for (unsigned number = 0; number < inputs; ++number) {
    const auto input = static_cast<PortNumber>(number);
    if (const auto scopes = policy.sl2vl_scopes(output, input); !scopes.empty()) {
      inputs_by_mapping[mapping_for(subnet[output], scopes.back()->table)].push_back(input);
    }
  }
  for (const auto& [mapping, selected] : inputs_by_mapping) {
    wire::Mad request = set_request(sl2vl::kId, mapping);
    if (!node.is_switch()) {
      agents.ask(agent, request);
    } else if (selected.size() == inputs && has_optimized_sl2vl(node)) {
      map_each_output(agents, agent, {{mapping, {output.port}}});
    } else {
      sl2vl::modifier::kOutput.set(request, output.port);
      for (const PortNumber input : selected) {
        sl2vl::modifier::kInput.set(request, input);
        agents.ask(agent, request);
      }
    }
  }
}

}  // namespace

bool has_arbiter(const Port& port) {
  return port_info::kVlCap.get(port.info) > VlCount::k1;
}

bool has_optimized_sl2vl(const Node& node) {
  return (wire::switch_info::kOptimizedSl2Vl.get(node.switch_info) & 1) != 0;
}

void program_qos(Agents& agents, const Subnet& subnet, NodeIndex node, const QosOptions& options) {
  const Node& known = subnet[node];
  Mappings mappings;
  for (const PortRef ref : ports_to_write(subnet, node)) {
    const Port& port = subnet[ref];
    const PortQos& qos = qos_of(options, known, ref.port);
    if (has_arbiter(port)) {
      write_low(agents, subnet, ref, qos);
      write_high(agents, subnet, ref, qos);
    }
    if (known.is_switch()) {
      mappings[mapping_for(port, qos.sl2vl)].push_back(ref.port);
    } else if (port.has_capability(port_info::kHasSlMapping)) {
      agents.ask(ref, set_request(sl2vl::kId, mapping_for(port, qos.sl2vl)));
    }
  }

  const PortRef agent{node, kManagementPort};
  if (mappings.empty() || !subnet[agent].has_capability(port_info::kHasSlMapping)) {
    return;
  }
  if (!has_optimized_sl2vl(known)) {
    map_each_pair(agents, agent, mappings, known.port_count());
  } else if (std::ranges::any_of(known.ports, &Port::holds_qos)) {
    map_each_output(agents, agent, mappings);
  } else {
    map_all_then_exceptions(agents, agent, std::move(mappings));
  }
}

void program_scopes(Agents& agents, Subnet& subnet, NodeIndex node, const SubnetPolicy& policy) {
  if (!policy.may_have_scopes(node)) {
    return;
  }
  for (const PortRef port : ports_to_write(subnet, node)) {
    write_vlarb_scopes(agents, subnet, port, policy);
    write_sl2vl_scopes(agents, subnet, port, policy);
  }
}

}  // namespace verbena::sm
