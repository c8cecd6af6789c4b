#pragma once

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

namespace verbena::formats {

// The adaptive-routing keys of [switch]. The manager's settings must have been read.
void read_adaptive(TableReader& keys, ManagerSettings& manager);

}  // namespace verbena::formats
