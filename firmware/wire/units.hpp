#pragma once

#include <compare>
#include <cstdint>

namespace verbena {

// A time or a duration. 63 bits last 106 days.
struct Picoseconds {
  std::int64_t count = 0;

  constexpr auto operator<=>(const Picoseconds&) const = default;
  constexpr Picoseconds operator+(Picoseconds other) const { return {count + other.count}; }
  constexpr Picoseconds operator-(Picoseconds other) const { return {count - other.count}; }
  constexpr Picoseconds operator*(std::int64_t factor) const { return {count * factor}; }
  constexpr Picoseconds& operator+=(Picoseconds other) { return *this = *this + other; }
  constexpr double in_nanoseconds() const { return static_cast<double>(count) / 1e3; }
};

constexpr Picoseconds nanoseconds(std::int64_t count) {
  return {count * 1'000};
}
constexpr Picoseconds microseconds(std::int64_t count) {
  return {count * 1'000'000};
}
constexpr Picoseconds milliseconds(std::int64_t count) {
  return {count * 1'000'000'000};
}

// Later than any run, yet safe to add to.
inline constexpr Picoseconds kNever{INT64_MAX / 2};

struct BitRate {
  double gigabits_per_second = 0;

  constexpr auto operator<=>(const BitRate&) const = default;
  constexpr Picoseconds time_for(std::uint64_t bytes) const {
    const double time = static_cast<double>(bytes) * 8e3 / gigabits_per_second;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and <cmath> is hosted
    return {static_cast<std::int64_t>(time + 0.5)};
  }
};

// Buffer space in flow-control blocks, also called credits.
enum class Blocks : std::uint32_t {};

inline constexpr std::uint32_t kBlockBytes = 64;

constexpr Blocks blocks_for(std::uint32_t bytes) {
  return Blocks{(bytes + kBlockBytes - 1) / kBlockBytes};
}

}  // namespace verbena
