#pragma once

#include <vector>

#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/routing/routes.hpp"

namespace verbena::sm {

// For each host's LIDs, the exits that `routing` allows. Any mix of them is as free of loops and
// deadlock as the fixed routes are.
AdaptiveTables group_exits(const Subnet& subnet, Routing routing);

}  // namespace verbena::sm
