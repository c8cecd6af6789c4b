#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/sweep/launchers.hpp"
#include "verbena/cosim/sweep/tables.hpp"
#include "verbena/host/input/input_error.hpp"

namespace verbena::cli {
namespace {

// Returns whether every run succeeded.
bool gather(const sweep::Plan& plan, const sweep::SweepFolder& folder) {
  const std::vector<sweep::PointSummary> summaries = sweep::summarise(plan, folder);
  report::write_whole_files(
      {{folder.path() / "sweep.html", [&](auto& out) { sweep::write_page(plan, summaries, out); }},
       {folder.path() / "sweep.csv", [&](auto& out) { sweep::write_csv(plan, summaries, out); }}});
  sweep::write_text(plan, summaries, std::cout);
  return std::ranges::none_of(summaries, &sweep::PointSummary::failed);
}

}  // namespace

ExitStatus run_sweep(const SweepArguments& arguments) {
  const sweep::Plan plan =
      sweep::make_plan(arguments.input, arguments.overrides, arguments.variations, arguments.seeds);
  const sweep::SweepFolder folder(arguments.out);
  std::optional<int> signal;
  if (!arguments.gather) {
    if (sweep::is_in_slurm(folder)) {
      throw InputError({arguments.out},
                       "Slurm still has jobs for this folder; --gather shows what is done");
    }
    const sweep::LaunchOptions options{arguments.jobs, arguments.logins, arguments.sbatch_options,
                                       !arguments.no_wait};
    const std::size_t pending = folder.prepare(plan);
    std::cout << fmt::format("{} with {} each: {} to do.",
                             report::counted(plan.points.size(), "point"),
                             report::counted(plan.seeds, "seed"), report::counted(pending, "run"))
              << '\n'
              << std::flush;
    if (pending > 0) {
      signal = arguments.slurm ? sweep::run_on_slurm(folder, pending, options)
                               : sweep::run_on_parallel(folder, options);
      if (arguments.no_wait && !signal) {
        return ExitStatus::kSuccess;
      }
    }
  }
  const bool succeeded = gather(plan, folder);
  if (signal) {
    std::cerr << "Interrupted. The same command resumes the sweep.\n";
    std::raise(*signal);
  }
  return succeeded ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

}  // namespace verbena::cli
