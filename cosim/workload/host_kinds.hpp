#pragma once

#include "verbena/cosim/workload/flows.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"

namespace verbena::platform {

// The nodes and cables as a sweep would find them, in the topology's order: enough to tell what a
// policy's names mean.
sm::Subnet outline_subnet(const formats::Scenario& scenario);

constexpr sm::PortRef in_outline(PortRef port) {
  return {sm::NodeIndex{raw(port.node)}, port.port};
}

// For each rule in turn, whether its sources have the port, and whether its destinations do.
std::vector<bool> groups_of_rules(const sm::SubnetPolicy& policy, sm::PortRef end_port);

// What the sender of such a flow asks for.
sm::PathRequest request_of(const sm::SubnetPolicy& policy, const traffic::Profile& profile,
                           sm::PortRef from, sm::PortRef to);

// Hosts are of one kind if they have the same link rate and P_Key table, and the same part in
// each rule and SL2VL scope.
// Nothing else may decide a path, so the policy must be known and the routing must choose no SLs.
std::shared_ptr<const HostKinds> sort_into_kinds(const Platform& platform, const Flows& flows);

// False if a manager of the user's may have a policy that the scenario does not name.
bool policy_is_known(const formats::ManagerSettings& manager);

// The scenario's options as its manager applies them: OpenSM ignores scopes, and refuses some
// policies whole.
sm::Options options_in_force(const formats::ManagerSettings& manager);

}  // namespace verbena::platform
