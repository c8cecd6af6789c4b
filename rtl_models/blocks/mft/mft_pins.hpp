#pragma once

#include <array>

#include "verbena/rtl_models/rtl/contract.hpp"

namespace verbena::blocks {

inline constexpr auto kMftPins = std::to_array<rtl::Pin>({
    {"port_count_i", 8},
    {"write_i", 1},
    {"read_i", 1},
    {"index_i", 16},
    {"wdata_i", 16},
    {"read_valid_o", 1},
    {"rdata_o", 16},
    {"lookup_i", 1},
    {"mlid_i", 16},
    {"in_port_i", 8},
    {"lookup_valid_o", 1},
    {"ports_o", 256},
    {"mem_addr_o", 12},
    {"mem_read_o", 1},
    {"mem_rdata_i", 256},
    {"mem_write_o", 16},
    {"mem_wdata_o", 16},
    {"stall_o", 1, true},
});

inline constexpr rtl::Contract kMftContract{"mft", kMftPins, "docs/blocks/mft.md"};

}  // namespace verbena::blocks
