#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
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

  void add_user(Holder user, std::function<void()> show_time) {
    users_[user] = std::move(show_time);
  }
  void remove_user(Holder user) { users_.erase(user); }
  bool in_use() const { return !users_.empty(); }
  // A program that nothing has reached for long must not find the gap in its next measurement.
  void show_time_if_stale();
  Picoseconds now() const { return calendar_.now(); }

  // Ends the calendar's run. `process` is known if it is on this machine.
  void hold(Holder holder, std::optional<pid_t> process);
  void release(Holder holder);
  // Also lets go of those who sleep, or take too long.
  bool holding();
  // Whether anyone has held or released since the last call.
  bool take_activity() { return std::exchange(activity_, false); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Hold {
    std::optional<pid_t> process;
    Clock::time_point since;
  };

  sim::Calendar& calendar_;
  std::map<Holder, Hold> holds_;
  std::map<Holder, std::function<void()>> users_;
  Picoseconds shown_at_;
  bool activity_ = false;
};

}  // namespace verbena::live
