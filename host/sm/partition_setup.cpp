#include "verbena/host/sm/partition_setup.hpp"

#include <fmt/core.h>

#include <span>

namespace verbena::sm {
namespace {

namespace pkey_table = wire::pkey_table;

unsigned enforcement_capacity(const Node& node) {
  return wire::switch_info::kPartitionEnforcementCap.get(node.switch_info);
}

// A switch's port that faces an end node has a copy of that node's table. Empty for the others.
std::span<const PKey> keys_to_enforce(const Subnet& subnet, PortRef port,
                                      const Memberships& memberships) {
  const auto& peer = subnet[port].peer;
  return peer && subnet[*peer].is_end_port() && enforcement_capacity(subnet[port.node]) != 0
             ? memberships.table(*peer)
             : std::span<const PKey>();
}

// Every block, since another manager may have left keys in any.
void write_pkeys(Agents& agents, const Subnet& subnet, PortRef port, std::span<const PKey> keys,
                 unsigned capacity) {
  for (unsigned first = 0; first < capacity; first += pkey_table::kBlockEntries) {
    AttributeData data{};
    for (unsigned i = 0; i < pkey_table::kBlockEntries && first + i < keys.size(); ++i) {
      pkey_table::kKeys[i].set(data, keys[first + i]);
    }
    wire::Mad request = set_request(pkey_table::kId, data);
    pkey_table::modifier::kBlock.set(request, first / pkey_table::kBlockEntries);
    if (subnet[port.node].is_switch()) {
      pkey_table::modifier::kPort.set(request, raw(port.port));
    }
    agents.ask(port, request);
  }
}

}  // namespace

void program_partitions(Agents& agents, const Subnet& subnet, NodeIndex node,
                        const Memberships& memberships, WarningLog& warnings) {
  const Node& known = subnet[node];
  for (unsigned number = 0; number <= known.port_count(); ++number) {
    const PortRef port{node, static_cast<PortNumber>(number)};
    if (subnet[port].holds_qos) {
      continue;
    }
    if (subnet[port].is_end_port()) {
      write_pkeys(agents, subnet, port, memberships.table(port),
                  wire::node_info::kPartitionCap.get(known.node_info));
    } else if (const auto keys = keys_to_enforce(subnet, port, memberships);
               keys.size() > enforcement_capacity(known)) {
      warnings.add(fmt::format("{} does not enforce partitions: it holds {} P_Keys and needs {}",
                               subnet.name(port), enforcement_capacity(known), keys.size()));
    } else if (!keys.empty()) {
      write_pkeys(agents, subnet, port, keys, enforcement_capacity(known));
    }
  }
}

void set_enforcement(AttributeData& info, const Subnet& subnet, PortRef port,
                     const Memberships& memberships) {
  const Node& node = subnet[port.node];
  const std::size_t keys = keys_to_enforce(subnet, port, memberships).size();
  const bool enforces = keys != 0 && keys <= enforcement_capacity(node);
  wire::port_info::kEnforceInbound.set(
      info, enforces && wire::switch_info::kInboundEnforcementCap.get(node.switch_info));
  wire::port_info::kEnforceOutbound.set(
      info, enforces && wire::switch_info::kOutboundEnforcementCap.get(node.switch_info));
}

}  // namespace verbena::sm
