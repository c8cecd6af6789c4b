#pragma once

#include <functional>

namespace verbena::platform {
class Platform;
}

namespace verbena::cli {

// Puts a user's modules into a fabric. It is called once, before power-on, while SystemC still
// elaborates.
using AttachModules = std::function<void(platform::Platform&)>;

// The whole of the program `verbena`; returns its exit status. `run`, `up`, `replay` and each run
// of a sweep call `attach_modules`.
int run_command_line(int argc, char** argv, const AttachModules& attach_modules);

}  // namespace verbena::cli
