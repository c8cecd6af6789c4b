#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "verbena/firmware/wire/sa.hpp"
#include "verbena/host/sm/election.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/routing/shape.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// A subnet as a sweep left it. Queries are answered from it, and the next sweep writes only what
// differs from it.
class Configuration {
 public:
  // Must follow the assignment of LIDs, and precede the look-ups.
  void index(const Options& options);

  const SubnetPolicy& policy() const { return *policy_; }
  // Whether partitions let the port with this LID hear of `end_port`.
  bool shows(Lid requester, PortRef end_port) const;

  // In the order of their LIDs.
  const std::vector<PortRef>& end_ports() const { return end_ports_; }
  std::optional<PortRef> find(Guid port) const;
  std::optional<PortRef> find(Gid port) const;
  // By any LID of its range.
  std::optional<PortRef> find(Lid port) const;
  Gid gid_of(PortRef end_port) const { return {kDefaultSubnetPrefix, subnet[end_port].guid}; }

  Subnet subnet;
  Routes routes;
  Shape shape;
  std::set<NodeIndex> in_doubt;  // they missed or refused a request, so may hold anything
  std::vector<OtherManager> other_managers;

 private:
  std::optional<SubnetPolicy> policy_;
  std::vector<PortRef> end_ports_;
  std::unordered_map<Guid, PortRef> by_guid_;
};

}  // namespace verbena::sm
