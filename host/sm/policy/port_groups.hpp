#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "verbena/host/sm/policy/memberships.hpp"
#include "verbena/host/sm/policy/qos_policy.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::sm {

// A policy's port groups on one subnet. A switch that is named by GUID, type, partition or as
// "NAME/P0" is there with all of its ports; "NAME/P3" names that port alone.
class PortGroups {
 public:
  // Warns of each name that matches nothing. `subnet` and `policy` must outlive it.
  PortGroups(const Subnet& subnet, const QosPolicy& policy, const Partitions* partitions,
             const Memberships& memberships, Warnings& warnings);

  // Ascending. Ports without a cable are left out, but not a switch's port 0.
  std::vector<PortRef> ports(std::size_t group) const;
  bool contains(const GroupList& any_of, PortRef port) const;
  bool is_across(const GroupList& any_of, PortRef port) const;
  // For rules, where any port of a switch stands for its port 0.
  bool contains_end(const GroupList& any_of, PortRef end_port) const;
  // The first `port-name` whose node lacks that port.
  const std::optional<Stated<std::string>>& missing_port() const { return missing_port_; }

 private:
  const Subnet& subnet_;
  const QosPolicy& policy_;
  std::vector<std::vector<PortRef>> named_;  // by group: ascending, and less those named by type
  std::optional<Stated<std::string>> missing_port_;
};

}  // namespace verbena::sm
