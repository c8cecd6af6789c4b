#pragma once

#include <algorithm>

#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::chip {

// Spaces the messages of one direction of a NIC.
class MessageRate {
 public:
  // When a message that is ready at `time` may go on.
  Picoseconds book(Picoseconds time, Picoseconds interval) {
    // The cycle of slack keeps rounding to clock edges from lowering the rate.
    const Picoseconds start = std::max(free_at_, time - sim::kCycle);
    free_at_ = start + interval;
    return std::max(start, time);
  }

 private:
  Picoseconds free_at_;
};

}  // namespace verbena::chip
