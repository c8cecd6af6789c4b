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

// These change nothing in the fabric. All but the first throw InputError.
Answer show_status(const Controlled& fabric);
Answer show_errors(const Controlled& fabric, std::optional<formats::Place> where);
Answer show_registers(const Controlled& fabric, formats::Place where, const std::string& name);
Answer show_objects(const Controlled& fabric, const std::string& host);
// For `verbena mpirun`: the host names of a list's servers, or without one of all that have a
// cable, and the bytes that programs there have sent.
Answer show_servers(const Controlled& fabric, const std::string& list);

// Executes one line of ibsim's console language, and returns its output.
std::string run_ibsim_command(const Controlled& fabric, std::string_view line,
                              const Origin& origin);

}  // namespace verbena::live
