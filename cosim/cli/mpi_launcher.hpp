#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "verbena/host/process/child_process.hpp"

namespace verbena::cli {

struct RanksOnHost {
  std::string hostname;
  unsigned ranks = 0;
};

// How to make Open MPI's or MPICH's launcher start ranks on simulated hosts, and use the fabric.
struct MpiLaunch {
  // Asks `launcher` which of the two it is, and writes its files to `folder`. Throws InputError.
  static MpiLaunch prepare(const std::string& launcher, const std::vector<RanksOnHost>& placement,
                           const std::filesystem::path& folder);

  std::vector<std::string> command;  // the user's program follows it
  process::Environment defaults;     // a variable that the user has set stays as it is
};

}  // namespace verbena::cli
