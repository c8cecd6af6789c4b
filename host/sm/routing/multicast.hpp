#pragma once

#include <memory>
#include <optional>
#include <span>

#include "verbena/host/sm/routing/dragonfly.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::sm {

// Makes a tree for each group, on which any member reaches exactly the receivers. Trees follow the
// ranking of the up-down and fat-tree engines, or the spanning tree of a `dragonfly` that its own
// engine has routed, so they add no credit loop to those routes. Members that are not in the subnet
// are skipped.
class MulticastRouter {
 public:
  MulticastRouter(const Subnet& subnet, const std::optional<Dragonfly>& dragonfly);
  ~MulticastRouter();

  // Adds the tree of the group that has multicast_lid(number).
  void build(const MulticastGroup& group, unsigned number, MulticastTables& tables) const;

 private:
  class TreeBuilder;
  std::unique_ptr<const TreeBuilder> builder_;
};

// The trees of all groups, which are in the order of their LIDs.
MulticastTables route_multicast(const Subnet& subnet, std::span<const MulticastGroup> groups,
                                const std::optional<Dragonfly>& dragonfly = {});

}  // namespace verbena::sm
