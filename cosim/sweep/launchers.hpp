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

// Each returns the signal that interrupted it, if one did. The runs have then been stopped.
std::optional<int> run_on_parallel(const SweepFolder& folder, const LaunchOptions& options);
std::optional<int> run_on_slurm(const SweepFolder& folder, std::size_t runs,
                                const LaunchOptions& options);

// Whether an earlier job array for this folder still waits or runs. Throws InputError if Slurm does
// not say.
bool is_in_slurm(const SweepFolder& folder);

}  // namespace verbena::sweep
