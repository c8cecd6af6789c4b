#pragma once

#include <fmt/core.h>

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/formats/scenario.hpp"

namespace verbena::cli {

inline void warn(const std::string& text) {
  fmt::print(stderr, "warning: {}\n", text);
}

inline formats::Scenario with_warnings_shown(formats::Scenario scenario) {
  for (const std::string& warning : scenario.warnings) {
    warn(warning);
  }
  return scenario;
}

inline formats::Scenario load_input(const InputArguments& arguments, formats::BareTopology bare) {
  return with_warnings_shown(formats::load_scenario(arguments.input, arguments.overrides, bare));
}

}  // namespace verbena::cli
