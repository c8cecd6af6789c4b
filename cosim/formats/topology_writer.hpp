#pragma once

#include <iosfwd>

#include "verbena/cosim/formats/topology.hpp"

namespace verbena::formats {

// Writes ibnetdiscover's format, which ibsim reads too. Both ends of a cable get the link's rate.
// An id that the format cannot hold gives way to the one that ibnetdiscover would print, and a
// description is cut to 64 bytes and loses its double quotes.
void write_topology(const Topology& topology, std::ostream& out);

}  // namespace verbena::formats
