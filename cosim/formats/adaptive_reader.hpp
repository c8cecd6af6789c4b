#pragma once

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

namespace verbena::formats {

// The adaptive-routing keys of [switch]. The manager's settings and the switches' buffers must have
// been read.
void read_adaptive(TableReader& keys, Scenario& scenario);

// With adaptive routing on, warns of each flow whose packets must stay in order.
void warn_of_flows_on_fixed_routes(Scenario& scenario);

}  // namespace verbena::formats
