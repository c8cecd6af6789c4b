#pragma once

#include <memory>

#include "verbena/firmware/hal/hal.hpp"

namespace verbena::platform {

class ModuleAgent;

// Our native firmware for a switch or an adapter, with a user's agent in front of its SMA.
std::shared_ptr<hal::Firmware> firmware_with_agent(hal::Hal& hal, bool is_switch,
                                                   ModuleAgent& agent);

}  // namespace verbena::platform
