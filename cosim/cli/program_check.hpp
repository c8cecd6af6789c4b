#pragma once

#include <string>

namespace verbena::cli {

// Prints a warning if the dynamic loader will not put the preload library into this program, which
// then runs on the real machine. `path` is where to look for it.
void warn_if_preload_is_ignored(const std::string& program, const std::string& path);

}  // namespace verbena::cli
