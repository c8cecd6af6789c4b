#pragma once

#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/routing/shape.hpp"

// The groups of adaptive routing for routes that our own engines have computed.
namespace verbena::sm {

// For each host's LIDs, the exits that `routing` allows. Any mix of them is as free of loops and
// deadlock as the fixed routes are.
AdaptiveTables group_exits(const Subnet& subnet, Routing routing);

// The minimal exits, and as detours each switch's global links to third groups.
AdaptiveTables group_exits(const Subnet& subnet, const Dragonfly& dragonfly);

// Only parallel cables are alternatives, since the order of the dimensions prevents deadlock.
AdaptiveTables group_exits(const Subnet& subnet, const Torus& torus);

}  // namespace verbena::sm
