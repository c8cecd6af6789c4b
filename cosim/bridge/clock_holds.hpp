#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <utility>

#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::live {

// A program under `--clock sim` takes no simulated time to think. So when it has something to
// answer, time stands still until it answers, says that it is idle, or is seen to sleep.
class ClockHolds {
 public:
  using Holder = const void*;

  explicit ClockHolds(sim::Calendar& calendar) : calendar_(calendar) {}

  void add_user() { ++users_; }
  void remove_user() { --users_; }
  bool in_use() const { return users_ > 0; }
  // The time that has passed in long leaps, from one timer to the next, with nothing between.
  void count_leap(Picoseconds length) { leaps_ += length; }
  Picoseconds leaps() const { return leaps_; }
  Picoseconds now() const { return calendar_.now(); }

  // Ends the calendar's run. `process` is known if it is on this machine.
  void hold(Holder holder, std::optional<pid_t> process);
  void release(Holder holder);
  // Also lets go of those who sleep, or take too long.
  bool holding();
  // The fabric has stood still for another reason, and that wall time is not to be made up either.
  void note_stall() { activity_ = true; }
  // Whether there was a hold, a release or a stall since the last call.
  bool take_activity() { return std::exchange(activity_, false); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Hold {
    std::optional<pid_t> process;
    Clock::time_point since;
  };

  sim::Calendar& calendar_;
  std::map<Holder, Hold> holds_;
  unsigned users_ = 0;
  Picoseconds leaps_;
  bool activity_ = false;
};

}  // namespace verbena::live
