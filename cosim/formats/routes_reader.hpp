#pragma once

#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/sm/options.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {

// Reads the unicast tables that ibroute, dump_fts, ibdiagnet (.fdbs) or OpenSM (opensm-lfts.dump,
// opensm.fdbs) wrote for the switches of `topology`. Throws InputError.
std::vector<sm::LoadedTable> read_routes(const TextFile& file, const Topology& topology,
                                         Warnings& warnings);

}  // namespace verbena::formats
