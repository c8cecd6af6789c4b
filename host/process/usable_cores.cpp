#include "verbena/host/process/usable_cores.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

namespace verbena::process {
namespace {

namespace fs = std::filesystem;

// Without a limit, v2 gives "max" as the quota and v1 gives -1.
std::optional<double> limit_of(const fs::path& group) {
  double quota = 0;
  double period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

}  // namespace

std::optional<double> cgroup_cpu_limit(const fs::path& root) {
  std::optional<double> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and v2's has no controllers.
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) {
      continue;
    }
    fs::path group = root / "sys/fs/cgroup" / controllers;
    for (const fs::path& part : fs::path(path)) {
      group /= part.relative_path();
      if (const std::optional<double> limit = limit_of(group)) {
        tightest = std::min(*limit, tightest.value_or(*limit));
      }
    }
  }
  return tightest;
}

unsigned usable_cores() {
  cpu_set_t allowed;
  const double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : static_cast<double>(std::thread::hardware_concurrency());
  return static_cast<unsigned>(
      std::max(1.0, std::min(cores, cgroup_cpu_limit("/").value_or(cores))));
}

}  // namespace verbena::process
