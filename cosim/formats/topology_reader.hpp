#pragma once

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {

// Reads a topology in whichever format its content shows. `default_rate` is for links whose ends
// give none. Throws InputError.
Topology read_topology(const TextFile& file, LinkRate default_rate, Warnings& warnings);

}  // namespace verbena::formats
