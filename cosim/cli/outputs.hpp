#pragma once

#include <optional>

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/platform/session.hpp"
#include "verbena/cosim/report/attachments.hpp"

// What --out, --capture, --wave, --trace and --gdb ask for.
namespace verbena::cli {

class Outputs {
 public:
  // Before a run, so that a bad place costs no time. It must outlive the session.
  Outputs(const RunArguments& arguments, const formats::Scenario& scenario);

  const platform::RunOptions& options() const { return options_; }
  // With --out, writes the results there, and clears away what earlier runs left beside theirs.
  void save(const report::Results& results);

 private:
  const RunArguments& arguments_;
  const formats::Scenario& scenario_;
  platform::RunOptions options_;
  std::optional<report::Attachments> attachments_;
};

}  // namespace verbena::cli
