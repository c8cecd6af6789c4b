#pragma once

#include "verbena/host/sm/routing/paths.hpp"
#include "verbena/host/sm/routing/spreading.hpp"

// Adapts existing forwarding tables to a fabric that lacks some of the links they were made for, or
// whose links differ in speed. Every route that results is one that `finder` allows.
namespace verbena::sm {

// Keeps every route that still arrives, and gives each of the others the least loaded path.
Spread mend_routes(const SwitchGraph& graph, PathFinder& finder, LinearTables tables);

// Mends, and then also moves intact routes off the links that carry more than their share.
Spread mend_and_balance_routes(const SwitchGraph& graph, PathFinder& finder, LinearTables tables);

}  // namespace verbena::sm
