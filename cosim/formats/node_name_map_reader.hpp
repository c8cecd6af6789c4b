#pragma once

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {

// Reads the node name map of infiniband-diags and OpenSM. As in those, its names replace the
// descriptions of the nodes, so names and servers are derived again. Throws InputError.
void apply_node_name_map(const TextFile& map, Topology& topology, Warnings& warnings);

}  // namespace verbena::formats
