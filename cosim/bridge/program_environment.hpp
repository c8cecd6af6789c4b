#pragma once

#include <filesystem>
#include <string>

#include "verbena/host/process/child_process.hpp"

namespace verbena::live {

using process::Environment;

// Where the preload library and the helper programs lie.
std::filesystem::path helper_folder();

// The variables with which a command finds the fabric, `verbena` and Debian's InfiniBand tools.
Environment fabric_environment(const std::filesystem::path& fabric);

// The same, plus the preload library that attaches a program to `host`. Files that OpenSM would
// write to system folders go to `host_folder`.
Environment host_environment(const std::filesystem::path& fabric, const std::string& host,
                             const std::filesystem::path& host_folder);

}  // namespace verbena::live
