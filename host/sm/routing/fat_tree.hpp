#pragma once

#include <optional>
#include <string>

#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

// In a fat tree the switches with hosts form the lowest level, cables join only neighbouring
// levels, and any two leaves have a switch above both.
std::optional<std::string> why_no_fat_tree(const Subnet& subnet, const SwitchGraph& graph);

LinearTables route_fat_tree(SwitchGraph graph);

}  // namespace verbena::sm
