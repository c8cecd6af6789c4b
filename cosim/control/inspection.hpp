#pragma once

#include <string>

#include "verbena/cosim/platform/platform.hpp"

namespace verbena::live {

// The text of `verbena ctl regs`. Throws InputError.
std::string list_registers(const platform::Platform& platform, formats::Place where,
                           const std::string& name);

}  // namespace verbena::live
