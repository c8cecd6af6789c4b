#pragma once

#include <compare>
#include <cstdint>

namespace verbena::offload {

// A TCP sequence number. They wrap, so of two that are less than 2^31 apart one is the earlier.
struct Sequence {
  std::uint32_t value = 0;

  constexpr bool operator==(const Sequence&) const = default;
  constexpr Sequence operator+(std::uint32_t bytes) const { return {value + bytes}; }
  constexpr Sequence operator-(std::uint32_t bytes) const { return {value - bytes}; }
  // Of a number that is not later.
  constexpr std::uint32_t operator-(Sequence earlier) const { return value - earlier.value; }
  constexpr auto operator<=>(Sequence other) const {
    return static_cast<std::int32_t>(value - other.value) <=> 0;
  }
};

}  // namespace verbena::offload
