#pragma once

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// Gives a port its addresses and link settings and takes it from Init to Armed, all in one MAD.
// A port that is already as it should be costs none. `reregister` asks its host to renew its joins.
void arm_port(Agents& agents, Subnet& subnet, PortRef port, const Options& options,
              const SubnetPolicy& policy, bool reregister);

// It costs no MAD if the port has this limit already.
void set_high_limit(Agents& agents, Subnet& subnet, PortRef port, std::uint8_t limit);

// Takes a port from Armed to Active, provided that the other end of its link is ready.
void activate_port(Agents& agents, Subnet& subnet, PortRef port);

}  // namespace verbena::sm
