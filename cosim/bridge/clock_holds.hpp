#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::live {

// Stops simulated time for programs that run under `--clock sim`, whose own computing must take no
// simulated time. When such a program gets something to react to, it holds the clock until it
// reports that it is idle, or is seen to sleep.
class ClockHolds {
 public:
  using Holder = const void*;

  explicit ClockHolds(sim::Calendar& calendar) : calendar_(calendar) {}

  void add_user() {
    ++users_;
    // No partition may run past the cycle in which a hold begins.
    calendar_.scheduler().limit_lookahead(sim::kCycle);
  }
  void remove_user() { --users_; }
  bool in_use() const { return users_ > 0; }
  // A leap is idle time that the simulation skipped on its way to a timer. ProgramMemory leaves
  // leaps out of the clock that a program sees.
  void count_leap(Picoseconds length) { leaps_ += length; }
  Picoseconds leaps() const { return leaps_; }
  Picoseconds now() const { return calendar_.now(); }

  // Stops the calendar after the current cycle. `process` is set if the program is on this machine.
  // The hold of a program that `always_polls` lasts however long it computes, as it will report
  // when it is idle.
  void hold(Holder holder, std::optional<pid_t> process, bool always_polls);
  void release(Holder holder);
  // Whether the holder has kept running past the time limit of a hold, since the last call.
  bool take_expiry(Holder holder) { return expired_.erase(holder) != 0; }
  bool holding() const { return !holds_.empty(); }
  // Drops the holds whose program sleeps or has taken too long. True if one seems to sleep: call
  // this again once the messages that have come are handled, as it may have posted before it slept.
  bool review();
  // The wall time for which no program has held the clock.
  std::chrono::milliseconds time_since_hold() const;
  // Reports that the simulator was blocked, as by a slow DMA, so the pacer must not catch up on
  // that wall time.
  void note_stall() { activity_ = true; }
  // Whether there was a hold, a release or a stall since the last call.
  bool take_activity() { return std::exchange(activity_, false); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Hold {
    std::optional<pid_t> process;
    Clock::time_point since;
    bool always_polls = false;
    bool seemed_asleep = false;
  };

  sim::Calendar& calendar_;
  std::map<Holder, Hold> holds_;
  std::set<Holder> expired_;
  unsigned users_ = 0;
  Picoseconds leaps_;
  Clock::time_point next_review_;
  Clock::time_point last_release_;
  bool activity_ = false;
};

}  // namespace verbena::live
