#pragma once

#include <memory>
#include <optional>
#include <string>

#include "verbena/cosim/platform/debug_port.hpp"
#include "verbena/cosim/platform/platform.hpp"

namespace verbena::debug {

// Serves a node's RISC-V core to GDB, and halts it before its first instruction until GDB connects.
// Without `port_or_path` it listens on a unix socket in a private folder. Throws InputError.
std::unique_ptr<platform::DebugPort> serve_gdb(platform::Platform& platform,
                                               formats::NodeIndex node,
                                               const std::optional<std::string>& port_or_path);

}  // namespace verbena::debug
