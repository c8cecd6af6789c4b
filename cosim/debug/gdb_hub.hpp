#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/platform/debug_port.hpp"
#include "verbena/cosim/platform/platform.hpp"

namespace verbena::debug {

struct GdbOptions {
  struct Core {
    formats::NodeIndex node;
    std::optional<std::string> port_or_path;  // by default, a unix socket in a private folder
  };

  // Each halts before its first instruction, until GDB connects.
  std::vector<Core> cores;
  // Of a live fabric, whose other cores `verbena ctl gdb` can then open.
  std::optional<std::filesystem::path> fabric_folder;
  // A clause; empty if the run repeats exactly, so that GDB can take it backwards.
  std::string why_not_backwards;
};

// Serves RISC-V cores to GDB. The fabric stands still while any of them is halted. Throws
// InputError.
std::unique_ptr<platform::DebugPort> serve_gdb(platform::Platform& platform, GdbOptions options);

}  // namespace verbena::debug
