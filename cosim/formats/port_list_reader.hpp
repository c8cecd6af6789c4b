#pragma once

#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::formats {

// The output of `ibnetdiscover --ports`. It has no node GUIDs, so nothing says which ports share an
// adapter, and each becomes an adapter of its own.
bool is_port_list_line(std::string_view line);
void read_port_list(const TextFile& file, TopologyBuilder& builder);

}  // namespace verbena::formats
