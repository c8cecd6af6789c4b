#pragma once

#include <algorithm>

#include "verbena/firmware/wire/units.hpp"

namespace verbena::platform {

// Some spells of time in which traffic could not pass.
struct Spells {
  void add(Picoseconds from, Picoseconds until) {
    first_from = std::min(first_from, from);
    last_end = until;
    ++count;
    total += until - from;
    if (until - from >= longest) {
      longest = until - from;
      longest_from = from;
    }
  }

  std::uint32_t count = 0;
  Picoseconds total;
  Picoseconds longest;
  Picoseconds longest_from;
  Picoseconds first_from = kNever;
  Picoseconds last_end;
};

// Finds the stalls of one sender: spells from the loss of a packet to its next delivery that are
// far longer than any pause that it made by itself.
class StallWatch {
 public:
  // So short a pause can neither be a stall nor lengthen what counts as one.
  static constexpr Picoseconds kLongestPauseOfNoAccount = microseconds(12);

  explicit StallWatch(Picoseconds start) : last_delivery_(start) {}

  void packet_lost(Picoseconds now) { lost_at_ = std::min(lost_at_, now); }

  void packet_delivered(Picoseconds now) {
    if (lost_at_ != kNever && is_stalled(now)) {
      stalls_.add(lost_at_, now);
    } else {
      longest_pause_ = std::max(longest_pause_, now - last_delivery_);
    }
    last_delivery_ = now;
    lost_at_ = kNever;
  }

  // With the one that is still going on, if the sender has more to send.
  Spells stalls(Picoseconds now, bool has_more) const {
    Spells all = stalls_;
    if (has_more && lost_at_ != kNever && is_stalled(now)) {
      all.add(lost_at_, now);
    }
    return all;
  }

 private:
  // docs/results.md states these.
  static constexpr Picoseconds kShortestStall = microseconds(50);
  static constexpr std::int64_t kPausesInAStall = 4;
  static_assert(kLongestPauseOfNoAccount * kPausesInAStall <= kShortestStall);

  bool is_stalled(Picoseconds now) const {
    const Picoseconds pause = std::max(longest_pause_, lost_at_ - last_delivery_);
    return now - lost_at_ >= std::max(kShortestStall, pause * kPausesInAStall);
  }

  Picoseconds last_delivery_;
  Picoseconds longest_pause_;
  Picoseconds lost_at_ = kNever;  // the first loss since the last delivery
  Spells stalls_;
};

}  // namespace verbena::platform
