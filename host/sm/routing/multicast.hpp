#pragma once

#include <memory>
#include <span>

#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/routing/shape.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::sm {

// Makes a tree for each group, on which any member reaches exactly the receivers. Members that are
// not in the subnet are skipped.
class MulticastRouter {
 public:
  MulticastRouter(const Subnet& subnet, const Shape& shape);
  ~MulticastRouter();

  // Adds the tree of the group that has multicast_lid(number).
  void build(const MulticastGroup& group, unsigned number, MulticastTables& tables) const;

 private:
  class TreeBuilder;
  std::unique_ptr<const TreeBuilder> builder_;
};

// The trees of all groups, which are in the order of their LIDs.
MulticastTables route_multicast(const Subnet& subnet, std::span<const MulticastGroup> groups,
                                const Shape& shape = {});

}  // namespace verbena::sm
