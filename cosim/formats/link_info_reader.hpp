#pragma once

#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::formats {

// The output of `iblinkinfo`, with or without --line. It has port GUIDs only, so a node takes the
// GUID of its first port. With --line nothing says which ports share an adapter either.
void read_link_info(const TextFile& file, TopologyBuilder& builder, Warnings& warnings);

}  // namespace verbena::formats
