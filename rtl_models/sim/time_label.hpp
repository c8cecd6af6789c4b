#pragma once

#include <array>
#include <cstdint>

#include "verbena/firmware/wire/units.hpp"

namespace verbena::sim {

// A past time in the six bytes that a packet has to spare: nanoseconds, modulo 78 hours.
class TimeLabel {
 public:
  TimeLabel() = default;
  explicit TimeLabel(Picoseconds time) {
    const std::uint64_t count = nearest_nanosecond(time);
    words_ = {static_cast<std::uint16_t>(count), static_cast<std::uint16_t>(count >> 16),
              static_cast<std::uint16_t>(count >> 32)};
  }

  Picoseconds age_at(Picoseconds now) const {
    constexpr std::uint64_t kMask = (std::uint64_t{1} << 48) - 1;
    const std::uint64_t count =
        words_[0] | std::uint64_t{words_[1]} << 16 | std::uint64_t{words_[2]} << 32;
    return nanoseconds(static_cast<std::int64_t>((nearest_nanosecond(now) - count) & kMask));
  }

 private:
  static std::uint64_t nearest_nanosecond(Picoseconds time) {
    return static_cast<std::uint64_t>(time.count + 500) / 1000;
  }

  std::array<std::uint16_t, 3> words_{};
};

}  // namespace verbena::sim
