#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/sweep/sweep_folder.hpp"

// Hands a sweep's pending runs to GNU parallel or to Slurm, which do all the scheduling.
namespace verbena::sweep {

struct LaunchOptions {
  std::optional<unsigned> jobs;  // at a time
  std::vector<std::string> logins;
  std::vector<std::string> sbatch_options;
  bool wait = true;
};

// Each returns the signal that interrupted the sweep, if any, after stopping the runs.
std::optional<int> run_on_parallel(const SweepFolder& folder, std::size_t runs,
                                   const LaunchOptions& options);
std::optional<int> run_on_slurm(const SweepFolder& folder, std::size_t runs,
                                const LaunchOptions& options);

// Whether an earlier job array for this folder is still queued or running. Throws InputError if
// squeue fails.
bool is_in_slurm(const SweepFolder& folder);

// For a run that a launcher has started: the cores that its threads may take.
unsigned cores_of_this_run();

}  // namespace verbena::sweep
