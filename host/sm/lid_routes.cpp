#include "verbena/host/sm/lid_routes.hpp"

#include <optional>

#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::sm {
namespace {

bool leads_to(const Subnet& subnet, const PackedTables& tables, PortRef from, PortRef to) {
  const Lid lid = subnet[to].lid;
  std::optional<PortRef> at = subnet[from.node].is_switch() ? from : subnet[from].peer;
  for (unsigned hops = 0; at && subnet[at->node].is_switch(); ++hops) {
    const PackedTable& table = tables[raw(at->node)];
    if (hops > wire::smp::kMaxHops || raw(lid) >= table.size() ||
        raw(table[lid]) > subnet[at->node].port_count()) {
      return false;
    }
    const PortRef exit{at->node, table[lid]};
    if (exit.port == kManagementPort) {
      return exit == to;
    }
    at = subnet[exit].peer;
  }
  return at == to;
}

}  // namespace

std::vector<bool> blocks_for_management(const Subnet& subnet) {
  constexpr std::ptrdiff_t kLeastSwitches = 48;
  constexpr unsigned kEntries = wire::linear_table::kBlockEntries;
  std::vector<bool> blocks(raw(subnet.top_lid()) / kEntries + 1);
  blocks[raw(subnet[subnet.manager].lid) / kEntries] = true;
  std::ptrdiff_t switches = 0;
  for (const Node& node : subnet.nodes) {
    if (node.is_switch()) {
      blocks[raw(node.ports.front().lid) / kEntries] = true;
      ++switches;
    }
  }
  return switches >= kLeastSwitches ? blocks : std::vector<bool>();
}

std::vector<NodeIndex> switches_reached_by_lid(const Subnet& subnet, const PackedTables& tables) {
  std::vector<NodeIndex> reached;
  for (std::uint32_t index = 0; index < subnet.nodes.size(); ++index) {
    const PortRef agent{NodeIndex{index}, kManagementPort};
    if (subnet[agent.node].is_switch() && leads_to(subnet, tables, subnet.manager, agent) &&
        leads_to(subnet, tables, agent, subnet.manager)) {
      reached.push_back(agent.node);
    }
  }
  return reached;
}

}  // namespace verbena::sm
