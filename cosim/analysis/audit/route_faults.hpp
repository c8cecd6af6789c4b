#pragma once

#include "verbena/cosim/analysis/audit/faults.hpp"
#include "verbena/cosim/analysis/audit/route_census.hpp"

// The faults that show in the forwarding tables.
namespace verbena::audit {

// unreachable: entries that are absent or lead nowhere. routing-loop: entries that go in a circle.
Faults find_broken_routes(const Topology& topology, const RouteCensus& census);

// deadlock: a credit loop, which is a ring of links that each carry routes on to the next.
Faults find_credit_loop(const Topology& topology, const Routes& routes, const RouteCensus& census);

// route-imbalance: links that carry far more routes for their rate than the links beside them.
Faults find_overloaded_links(const Tiers& tiers, const RouteCensus& census);

}  // namespace verbena::audit
