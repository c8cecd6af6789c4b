#pragma once

#include <optional>

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/debug/gdb_hub.hpp"
#include "verbena/cosim/platform/session.hpp"
#include "verbena/cosim/report/attachments.hpp"

// What --out, --capture, --wave, --trace, --console, --coverage and --gdb ask for.
namespace verbena::cli {

class Outputs {
 public:
  // Before a run, so that a bad place costs no time. It must outlive the session.
  Outputs(const RunArguments& arguments, const formats::Scenario& scenario);

  // Both come before options(). The reason is a clause, for a GDB that asks to go backwards.
  void forbid_going_back(std::string reason) { gdb_.why_not_backwards = std::move(reason); }
  void take_gdb_requests_in(const std::filesystem::path& fabric_folder);

  platform::RunOptions options() const;
  // Whether the session has files to write when it finishes.
  bool needs_finish() const;
  // With --out, writes the results there, and clears away what earlier runs left beside theirs.
  void save(const report::Results& results);

 private:
  const RunArguments& arguments_;
  const formats::Scenario& scenario_;
  platform::RunOptions options_;
  debug::GdbOptions gdb_;
  std::optional<report::Attachments> attachments_;
};

// For commands that print no summary: tells on standard error what the firmware or RTL did to the
// run. Returns whether that fails it.
bool tell_endings(const platform::Platform& platform);

}  // namespace verbena::cli
