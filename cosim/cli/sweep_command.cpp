#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/sweep/launchers.hpp"
#include "verbena/cosim/sweep/point_inputs.hpp"
#include "verbena/cosim/sweep/started_plans.hpp"
#include "verbena/cosim/sweep/tables.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::cli {
namespace {

// Returns whether every run succeeded.
bool gather(const sweep::Plan& plan, const sweep::SweepFolder& folder) {
  const std::vector<sweep::PointSummary> summaries = sweep::summarise(plan, folder);
  report::write_whole_files(
      {{folder.path() / "sweep.html", [&](auto& out) { sweep::write_page(plan, summaries, out); }},
       {folder.table(), [&](auto& out) { sweep::write_csv(plan, summaries, out); }}});
  sweep::write_text(plan, summaries, std::cout);
  return std::ranges::none_of(summaries, &sweep::PointSummary::failed);
}

ExitStatus gather_only(const sweep::Plan& current, const std::string& out) {
  if (std::error_code absent; !std::filesystem::exists(out, absent)) {
    sweep::require_valid_point(current);
  }
  const sweep::SweepFolder folder(out);
  const sweep::Plan plan = sweep::plan_to_gather(current, folder);
  if (!std::ranges::equal(plan.points, current.points, {}, &sweep::Point::digest,
                          &sweep::Point::digest)) {
    warn("the inputs or Verbena have changed since these runs; without --gather they are repeated");
  }
  return gather(plan, folder) ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

}  // namespace

ExitStatus run_sweep(const SweepArguments& arguments) {
  const sweep::Plan plan = sweep::with_current_inputs(sweep::lay_out_plan(
      arguments.input, arguments.overrides, arguments.variations, arguments.seeds));
  if (arguments.gather) {
    return gather_only(plan, arguments.out);
  }
  sweep::require_valid_point(plan);
  const sweep::SweepFolder folder(arguments.out);
  if (sweep::is_in_slurm(folder)) {
    throw InputError({arguments.out},
                     "Slurm still has jobs for this folder; --gather shows what is done");
  }
  const sweep::LaunchOptions options{arguments.jobs, arguments.logins, arguments.sbatch_options,
                                     !arguments.no_wait};
  const std::size_t pending = folder.prepare(plan);
  sweep::remember_plan(plan, folder);
  std::cout << fmt::format("{} with {} each: {} to do.",
                           report::counted(plan.points.size(), "point"),
                           report::counted(plan.seeds, "seed"), report::counted(pending, "run"))
            << '\n'
            << std::flush;
  std::optional<int> signal;
  if (pending > 0) {
    signal = arguments.slurm ? sweep::run_on_slurm(folder, pending, options)
                             : sweep::run_on_parallel(folder, pending, options);
    if (arguments.no_wait && !signal) {
      return ExitStatus::kSuccess;
    }
  }
  const bool succeeded = gather(plan, folder);
  if (signal) {
    std::cerr << "Interrupted. The same command resumes the sweep.\n";
    std::raise(*signal);
  }
  return succeeded ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

// The run starts long after the sweep, perhaps on another machine, and reads the files anew.
ExitStatus run_for_sweep(const SweepRunArguments& arguments) {
  sweep::ChecksumCache checksums;
  const sweep::PointInputs inputs(arguments.input, arguments.overrides, checksums);
  const auto require_the_same_inputs = [&] {
    if (inputs.digest() != arguments.point || inputs.were_touched()) {
      throw InputError({arguments.input},
                       "this, a file that it needs or Verbena has changed since the sweep began");
    }
  };
  require_the_same_inputs();
  RunArguments seeded{{arguments.input, arguments.overrides}, arguments.out};
  seeded.overrides.push_back(fmt::format("run.seed={}", arguments.seed));
  seeded.attach_modules = arguments.attach_modules;
  seeded.cores = sweep::cores_of_this_run();
  seeded.before_saving = require_the_same_inputs;
  return run(seeded);
}

}  // namespace verbena::cli
