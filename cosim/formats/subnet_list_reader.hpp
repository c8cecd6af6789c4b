#pragma once

#include <string_view>

#include "verbena/cosim/formats/topology_builder.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::formats {

// ibdiagnet's .lst and OpenSM's opensm-subnet.lst, which have a cable on each line.
bool is_subnet_list_line(std::string_view line);
// The ibdiagnet of ibutils reports every speed from QDR up as QDR. Where a file may be from it, a
// faster `default_speed` replaces QDR.
void read_subnet_list(const TextFile& file, LaneSpeed default_speed, TopologyBuilder& builder,
                      Warnings& warnings);

}  // namespace verbena::formats
