#pragma once

#include <filesystem>
#include <optional>

namespace verbena::process {

// The cores that this process may keep busy: those of its affinity mask, or fewer under a cgroup's
// CPU limit. At least 1.
unsigned usable_cores();

// The tightest CPU limit of this process's cgroup and its ancestors, in cores, under cgroup v1 or
// v2. `root` stands for "/".
std::optional<double> cgroup_cpu_limit(const std::filesystem::path& root);

}  // namespace verbena::process
