#pragma once

#include <string>
#include <string_view>

#include "verbena/cosim/platform/platform.hpp"

namespace verbena::debug {

// Returns the output of GDB's `monitor COMMAND`, or an error message. No command changes the
// fabric. One sets `stops_at_end`.
std::string run_monitor_command(platform::Platform& platform, formats::NodeIndex node,
                                std::string_view command, bool& stops_at_end);

}  // namespace verbena::debug
