#pragma once

#include <string>
#include <string_view>

#include "verbena/cosim/platform/platform.hpp"

namespace verbena::debug {

// Returns what GDB's `monitor COMMAND` prints, or what is wrong with it. It only looks.
std::string run_monitor_command(platform::Platform& platform, formats::NodeIndex node,
                                std::string_view command);

}  // namespace verbena::debug
