#pragma once

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/platform/session.hpp"

// What --out, --capture, --wave, --trace and --gdb ask for.
namespace verbena::cli {

// Before a run, so that a bad place costs no time.
platform::RunOptions prepare_outputs(const RunArguments& arguments,
                                     const formats::Scenario& scenario);
void save_results(const RunArguments& arguments, const formats::Scenario& scenario,
                  const report::Results& results);

}  // namespace verbena::cli
