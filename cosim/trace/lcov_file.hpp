#pragma once

#include <filesystem>

#include "verbena/rtl_models/cpu/line_coverage.hpp"

namespace verbena::platform {

// Writes lcov's tracefile format, without the system's headers. Throws InputError.
void write_lcov_file(const cpu::LineCoverage& coverage, const std::filesystem::path& file);

}  // namespace verbena::platform
