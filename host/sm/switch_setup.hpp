#pragma once

#include <optional>

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/warning_log.hpp"

namespace verbena::sm {

// One switch's share of some Routes.
struct SwitchTables {
  const PackedTable& unicast;
  const MulticastTable& multicast;
  unsigned multicast_groups = 0;

  static SwitchTables of(const Routes& routes, NodeIndex node) {
    return {routes.unicast[raw(node)], routes.multicast[raw(node)], routes.multicast_groups};
  }
};

// A table as the MulticastForwardingTable attribute cuts it up.
AttributeData multicast_block(const MulticastTable& table, unsigned groups, unsigned block,
                              unsigned position);

// Writes a switch's forwarding tables and their tops, less the blocks that it is known to hold. A
// switch that holds none gets only the linear blocks of `first_blocks`, unless that is empty.
void program_switch(Agents& agents, Subnet& subnet, NodeIndex node, const SwitchTables& wanted,
                    const std::optional<SwitchTables>& held, WarningLog& warnings,
                    const std::vector<bool>& first_blocks = {});
// The linear blocks that were left out.
void program_other_blocks(Agents& agents, NodeIndex node, const PackedTable& table,
                          const std::vector<bool>& first_blocks);

}  // namespace verbena::sm
