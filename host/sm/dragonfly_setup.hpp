#pragma once

#include <optional>
#include <vector>

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/routing/dragonfly.hpp"
#include "verbena/host/sm/routing/routes.hpp"

// The SL-to-VL tables that keep a dragonfly free of credit loops. Between switches each SL has a
// pair of VLs, and a packet's hops come in this order, so that no buffer waits for an earlier one:
//
//   1. global, odd VL:  a detour, from the source's switch to an intermediate group
//   2. local, even VL:  to the switch that has a link to the destination's group
//   3. global, even VL: to the destination's group
//   4. local, odd VL:   to the destination's switch
//
// Minimal routes need only the standard tables: hop 4 is the one from a global to a local port. For
// detours, the switch looks hop 1 up under the output port itself, and the next hop under port 0.
namespace verbena::sm {

// The fewest VLs that a link between switches has, or will have once it is armed.
VlCount fewest_vls(const Subnet& subnet, VlCount max_operational_vls);

// By NodeIndex.
std::vector<DragonflyLanes> plan_lanes(const Subnet& subnet, const Dragonfly& dragonfly,
                                       VlCount vls);

// Writes the tables of a switch's local and global ports. If it `is_forwarding`, no entry takes a
// passing wrong value, at the cost of more requests.
void program_lanes(Agents& agents, const Subnet& subnet, NodeIndex node,
                   const DragonflyLanes& lanes, bool is_forwarding);

}  // namespace verbena::sm
