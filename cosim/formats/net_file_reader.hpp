#pragma once

#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::formats {

// Reads ibnetdiscover's output and ibsim's net files, which are dialects of one format.
void read_net_file(const TextFile& file, TopologyBuilder& builder, Warnings& warnings);
// True only for a line that no other format has: [PORT] "PEER"
bool is_net_file_cable(std::string_view line);

}  // namespace verbena::formats
