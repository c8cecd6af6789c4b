#pragma once

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// A port with a single data VL has nothing to arbitrate, and no tables for it.
bool has_arbiter(const Port& port);
// Whether one request can write the SL-to-VL tables of all of a switch's inputs or outputs.
bool has_optimized_sl2vl(const Node& node);

// Writes the VL arbitration and SL-to-VL tables of a node's linked ports, whose operational VLs
// must be settled. Ports that hold theirs are passed over.
void program_qos(Agents& agents, const Subnet& subnet, NodeIndex node, const QosOptions& options);

// The same for what a policy's scopes give, high limits included, and nothing else.
void program_scopes(Agents& agents, Subnet& subnet, NodeIndex node, const SubnetPolicy& policy);

}  // namespace verbena::sm
