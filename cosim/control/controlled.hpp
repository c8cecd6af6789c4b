#pragma once

#include <string>

#include "verbena/cosim/bridge/programs.hpp"
#include "verbena/cosim/control/pause_state.hpp"

namespace verbena::live {

// What `verbena ctl` acts on.
struct Controlled {
  platform::Session& session;
  const formats::NodeNames& names;
  PauseState& pause_state;
  const Programs& programs;
  std::string name;

  platform::Platform& platform() const { return session.platform(); }
  const formats::Topology& topology() const { return platform().topology(); }
};

struct Answer {
  std::string text;
  std::string json = "{}";
};

// These change nothing in the fabric. The last two throw InputError.
Answer show_status(const Controlled& fabric);
Answer show_errors(const Controlled& fabric, std::optional<formats::Place> where);
Answer show_registers(const Controlled& fabric, formats::Place where, const std::string& name);

// Executes one line of ibsim's console language, and returns its output.
std::string run_ibsim_command(const Controlled& fabric, std::string_view line,
                              const Origin& origin);

}  // namespace verbena::live
