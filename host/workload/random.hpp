#pragma once

#include <cstdint>

namespace verbena::traffic {

// SplitMix64. The standard engines hold kilobytes each, and the standard distributions differ
// between libraries, where a seed must mean the same run everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
    return bits ^ bits >> 31;
  }

  std::uint64_t next() { return mix(state_ += 0x9E37'79B9'7F4A'7C15); }
  // The bias is below 2^-32 for the bounds in use.
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  // From 0 up to, but not including, 1.
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  // A stream of its own for each `key`, whatever else is drawn.
  Random fork(std::uint64_t key) const { return Random(mix(state_ ^ mix(key + 1))); }

 private:
  std::uint64_t state_;
};

}  // namespace verbena::traffic
