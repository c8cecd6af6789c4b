#pragma once

#include <cstdint>

#include "verbena/firmware/wire/ids.hpp"

// A P_Key's low 15 bits name a partition, and its top bit says that the membership is full.
namespace verbena::sm {

inline constexpr std::uint16_t kFullMemberBit = 0x8000;
inline constexpr PKey kDefaultPartition{0x7FFF};

constexpr PKey partition_of(PKey key) {
  return static_cast<PKey>(raw(key) & raw(kDefaultPartition));
}
constexpr PKey as_full(PKey key) {
  return static_cast<PKey>(raw(key) | kFullMemberBit);
}
constexpr bool is_full(PKey key) {
  return key == as_full(key);
}

}  // namespace verbena::sm
