#pragma once

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/policy/memberships.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// Writes the P_Key tables of a node's end ports, and of a switch's ports that enforce partitions.
// Ports that hold theirs are passed over.
void program_partitions(Agents& agents, const Subnet& subnet, NodeIndex node,
                        const Memberships& memberships, WarningLog& warnings);

// Sets the enforcement bits in the PortInfo of a switch's external port.
void set_enforcement(AttributeData& info, const Subnet& subnet, PortRef port,
                     const Memberships& memberships);

}  // namespace verbena::sm
