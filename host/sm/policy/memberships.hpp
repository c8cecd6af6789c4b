#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "verbena/host/sm/policy/partitions.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::sm {

// Which end ports of a subnet are in which partitions.
class Memberships {
 public:
  // Without `partitions`, every port is a full member of the default one.
  Memberships(const Subnet& subnet, const Partitions* partitions, Warnings& warnings);

  // An end port's P_Key table, from index 0.
  std::span<const PKey> table(PortRef end_port) const;
  // Its entry for the partition of `key`.
  std::optional<PKey> entry(PortRef end_port, PKey key) const;
  // By P_Key, less its membership bit. A partition without members is left out.
  const std::map<PKey, std::vector<PortRef>>& members() const { return members_; }

  // Both are members of the partition of `key`, and at least one is full.
  bool share(PortRef one, PortRef other, PKey key) const;
  // `one`'s entry for the shared partition that OpenSM would choose.
  std::optional<PKey> common(PortRef one, PortRef other) const;
  // Whether the administrator tells one about the other.
  bool acquainted(PortRef one, PortRef other) const;

 private:
  std::map<PortRef, std::vector<PKey>> tables_;  // empty without partitions
  std::map<PKey, std::vector<PortRef>> members_;
};

}  // namespace verbena::sm
