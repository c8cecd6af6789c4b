#pragma once

#include <array>
#include <cstdint>

#include "verbena/rtl_models/rtl/contract.hpp"

namespace verbena::blocks {

// The values of op_i.
enum class CreditOp : std::uint8_t { kIdle, kRestart, kSend, kLimit, kReceive, kRelease, kTotal };

inline constexpr auto kCreditControlPins = std::to_array<rtl::Pin>({
    {"per_vl_i", 21},
    {"shared_i", 21},
    {"op_i", 3},
    {"vl_i", 4},
    {"blocks_i", 12},
    {"accepted_o", 1},
    {"update_due_o", 1},
    {"credits_o", 12},
    {"fctbs_o", 12},
    {"fccl_o", 12},
    {"capacity_o", 22},
    {"stall_o", 1, true},
});

inline constexpr rtl::Contract kCreditControlContract{"credit_control", kCreditControlPins,
                                                      "docs/blocks/credit_control.md"};

}  // namespace verbena::blocks
