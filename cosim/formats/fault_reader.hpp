#pragma once

#include <vector>

#include "verbena/cosim/formats/fault.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/settings.hpp"

namespace verbena::formats {

// The tables under [fault], in the order of their times. One with `until` gives a second fault that
// undoes it.
std::vector<Fault> read_faults(const Setting* tables, const NodeNames& names,
                               const Topology& topology);

}  // namespace verbena::formats
