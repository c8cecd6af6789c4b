#pragma once

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

namespace verbena::formats {

// The [congestion] table. The manager's settings must have been read.
void read_congestion(const Setting* table, Scenario& scenario);

}  // namespace verbena::formats
