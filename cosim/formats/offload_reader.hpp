#pragma once

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

namespace verbena::formats {

// The [offload] table and its [offload.tap].
void read_offload(const Setting* table, const NodeNames& names, Scenario& scenario);

}  // namespace verbena::formats
