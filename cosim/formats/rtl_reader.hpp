#pragma once

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

namespace verbena::formats {

// A name, a glob or a list of them.
std::set<NodeIndex> nodes_of(const Setting& setting, const NodeNames* names);

// The [blocks] table.
void read_blocks(const Setting* table, const NodeNames& names, Scenario& scenario);
// After the tables of the fabric, the switches and the manager.
void read_datapath(const Setting* table, const NodeNames& names, Scenario& scenario);
void read_peripherals(const Setting* table, const NodeNames& names, Scenario& scenario);

}  // namespace verbena::formats
