#pragma once

#include <cstdint>
#include <span>

#include "verbena/host/sm/routing/paths.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

// Turns the paths that an engine allows into tables, by picking one exit for each LID. Only hosts
// count as load; the LIDs of switches, routers and aggregation nodes take the exits in turn.
namespace verbena::sm {

// A number of routes from one host to another. On a link, each counts with the link's weight.
using Load = std::uint64_t;

// What a host's own link carries when every host sends to every other, if it is among the fastest.
inline Load load_of_a_host_link(const SwitchGraph& graph) {
  return Load{graph.hosts} * graph.lightest;
}

struct Spread {
  LinearTables tables;
  Load busiest_link = 0;  // between switches, when every host sends to every other
};

// Each host's routes take the paths that earlier routes have loaded least.
Spread spread_by_load(const SwitchGraph& graph, PathFinder& finder);

// D-mod-k: host d leaves switch s by exit d / strides[s], modulo the number of exits.
Spread spread_by_modulo(const SwitchGraph& graph, PathFinder& finder,
                        std::span<const unsigned> strides);

}  // namespace verbena::sm
