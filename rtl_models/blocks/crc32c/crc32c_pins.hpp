#pragma once

#include <array>

#include "verbena/rtl_models/rtl/contract.hpp"

namespace verbena::blocks {

inline constexpr auto kCrc32cPins = std::to_array<rtl::Pin>({
    {"load_i", 1},
    {"crc_i", 32},
    {"count_i", 4},
    {"data_i", 64},
    {"crc_o", 32},
    {"stall_o", 1, true},
});

inline constexpr rtl::Contract kCrc32cContract{"crc32c", kCrc32cPins, "docs/blocks/crc32c.md"};

}  // namespace verbena::blocks
