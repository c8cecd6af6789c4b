#pragma once

#include <array>

#include "verbena/rtl_models/rtl/contract.hpp"

namespace verbena::blocks {

inline constexpr auto kVlArbiterPins = std::to_array<rtl::Pin>({
    {"read_i", 1},       {"write_i", 1},      {"addr_i", 12},       {"wdata_i", 32},
    {"rdata_o", 32},     {"map_i", 1},        {"input_i", 8},       {"sl_i", 4},
    {"vl_o", 4},         {"ready_i", 15},     {"grant_o", 15},      {"charge_i", 1},
    {"words_i", 15},     {"ram_read_o", 1},   {"ram_write_o", 1},   {"ram_addr_o", 9},
    {"ram_wdata_o", 32}, {"ram_rdata_i", 32}, {"stall_o", 1, true},
});

inline constexpr rtl::Contract kVlArbiterContract{"vl_arbiter", kVlArbiterPins,
                                                  "docs/blocks/vl_arbiter.md"};

}  // namespace verbena::blocks
