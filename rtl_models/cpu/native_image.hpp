#pragma once

#include <filesystem>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/rtl_models/cpu/native_cpu.hpp"

namespace verbena::cpu {

// Loads firmware that was built as a shared object. Throws std::invalid_argument, with the cause,
// if the file is no firmware for that chip.
NativeCpu::Image load_native_image(const std::filesystem::path& file, NodeType chip);

}  // namespace verbena::cpu
