#pragma once

#include <filesystem>
#include <string>

namespace verbena::report {

// A word that changes whenever the file is written or replaced, even with the same content. It is
// empty for anything but a regular file.
std::string file_stamp(const std::filesystem::path& path);

}  // namespace verbena::report
