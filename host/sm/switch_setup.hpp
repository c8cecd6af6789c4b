#pragma once

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/warning_log.hpp"

namespace verbena::sm {

// Writes a switch's forwarding tables and their tops.
void program_switch(Agents& agents, const Subnet& subnet, NodeIndex node, const Routes& routes,
                    WarningLog& warnings);

}  // namespace verbena::sm
