#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace verbena::live {

// Variables to set, on top of this process's own.
using Environment = std::map<std::string, std::string>;

// Where the running program lies.
std::filesystem::path program_folder();

// Lets a command find the fabric, this program and Debian's InfiniBand tools.
Environment fabric_environment(const std::filesystem::path& fabric);

// Also puts a program on a host. What OpenSM would write to system folders goes to `host_folder`.
Environment host_environment(const std::filesystem::path& fabric, const std::string& host,
                             const std::filesystem::path& host_folder);

}  // namespace verbena::live
