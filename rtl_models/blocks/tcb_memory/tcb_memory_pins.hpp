#pragma once

#include <array>

#include "verbena/rtl_models/rtl/contract.hpp"

namespace verbena::blocks {

inline constexpr auto kTcbMemoryPins = std::to_array<rtl::Pin>({
    {"read_i", 1},
    {"write_i", 1},
    {"update_i", 1},
    {"tid_i", 16},
    {"entry_i", 1024},
    {"word_i", 5},
    {"mask_i", 64},
    {"value_i", 64},
    {"read_valid_o", 1},
    {"entry_o", 1024},
    {"mem_read_o", 1},
    {"mem_raddr_o", 16},
    {"mem_rdata_i", 1024},
    {"mem_write_o", 1},
    {"mem_waddr_o", 16},
    {"mem_wdata_o", 1024},
    {"stall_o", 1, true},
});

inline constexpr rtl::Contract kTcbMemoryContract{"tcb_memory", kTcbMemoryPins,
                                                  "docs/blocks/tcb_memory.md"};

}  // namespace verbena::blocks
