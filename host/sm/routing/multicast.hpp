#pragma once

#include <span>

#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::sm {

// A tree for each group, on which any member reaches exactly the receivers. Trees follow the
// ranking of the up-down and fat-tree engines, so they add no credit loop to those routes.
// Members that are not in the subnet are skipped.
MulticastTables route_multicast(const Subnet& subnet, std::span<const MulticastGroup> groups);

}  // namespace verbena::sm
