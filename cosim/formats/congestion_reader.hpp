#pragma once

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

namespace verbena::formats {

// The [congestion] table. It comes before the manager's, whose opensm.conf may refine it.
void read_congestion(const Setting* table, Scenario& scenario);

}  // namespace verbena::formats
