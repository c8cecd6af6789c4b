#pragma once

#include <cstdint>

#include "verbena/firmware/wire/link.hpp"

namespace verbena::firmware {

// Hardware has one mask of speeds. Management spreads it over several fields, each of which covers
// a run of speeds.
struct SpeedField {
  LaneSpeed slowest;
  unsigned speeds;
  std::uint32_t all;   // the value that enables all that is supported
  std::uint32_t none;  // the value that disables them all; 0 if there is none

  constexpr std::uint32_t mask() const { return ((1U << speeds) - 1) << raw(slowest); }
  constexpr std::uint32_t of(std::uint32_t hardware_mask) const {
    return (hardware_mask & mask()) >> raw(slowest);
  }

  // Applies a Set of this field to `enabled`. False if it asks for what is not supported.
  constexpr bool apply(std::uint32_t value, std::uint32_t supported, std::uint32_t& enabled) const {
    if (value == 0) {
      return true;
    }
    const std::uint32_t wanted = value == all ? of(supported) : value == none ? 0 : value;
    if ((wanted & ~of(supported)) != 0) {
      return false;
    }
    enabled = (enabled & ~mask()) | wanted << raw(slowest);
    return true;
  }
};

inline constexpr SpeedField kBaseSpeeds{LaneSpeed::kSdr, 3, 15, 0};
inline constexpr SpeedField kVendorSpeeds{LaneSpeed::kFdr10, 1, 0, 0};
inline constexpr SpeedField kExtendedSpeeds{LaneSpeed::kFdr, 4, 31, 30};
inline constexpr SpeedField kExtendedSpeeds2{LaneSpeed::kXdr, 1, 7, 6};

}  // namespace verbena::firmware
