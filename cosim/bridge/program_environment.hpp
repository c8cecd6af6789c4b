#pragma once

#include <filesystem>
#include <string>

#include "verbena/host/process/child_process.hpp"

namespace verbena::live {

using process::Environment;

// Where the running program lies.
std::filesystem::path program_folder();

// Lets a command find the fabric, this program and Debian's InfiniBand tools.
Environment fabric_environment(const std::filesystem::path& fabric);

// Also puts a program on a host. What OpenSM would write to system folders goes to `host_folder`.
Environment host_environment(const std::filesystem::path& fabric, const std::string& host,
                             const std::filesystem::path& host_folder);

}  // namespace verbena::live
