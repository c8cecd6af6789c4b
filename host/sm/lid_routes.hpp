#pragma once

#include <vector>

#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"

// A directed-route SMP goes through the firmware of every switch on its way, and a LID-routed one
// through their hardware. So the first sweep of a large subnet begins with the few blocks of the
// forwarding tables that lead between the manager and the switches, and sends the rest by LID.
namespace verbena::sm {

// By block of the linear forwarding tables: whether it has the LID of the manager or of a switch.
// Empty if the subnet is so small that little would be gained.
std::vector<bool> blocks_for_management(const Subnet& subnet);

// The switches that the tables connect with the manager, both ways.
std::vector<NodeIndex> switches_reached_by_lid(const Subnet& subnet, const PackedTables& tables);

}  // namespace verbena::sm
