#pragma once

#include "verbena/firmware/agents/smp_request.hpp"
#include "verbena/firmware/hal/hal.hpp"

namespace verbena::firmware {

// Serves the four attributes of wire/adaptive.hpp, and no other.
wire::MadStatus handle_adaptive_smp(hal::Hal& hal, const SmpRequest& request);

}  // namespace verbena::firmware
