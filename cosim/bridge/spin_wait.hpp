#pragma once

#include <sched.h>

#include <algorithm>
#include <chrono>

namespace verbena::live {

// A short busy-wait before a sleep, because a program in the middle of an exchange answers sooner
// than a core can sleep and wake. It yields meanwhile, as that program may need this same core. If
// spinning finds nothing, it backs off exponentially.
class SpinWait {
 public:
  // False if the caller must sleep.
  template <class Condition>
  bool until(Condition is_met) {
    using Clock = std::chrono::steady_clock;
    if (waits_since_spin_++ < waits_between_spins_) {
      return false;
    }
    waits_since_spin_ = 0;
    for (const Clock::time_point end = Clock::now() + kSpin; Clock::now() < end; sched_yield()) {
      if (is_met()) {
        waits_between_spins_ /= 2;
        return true;
      }
    }
    waits_between_spins_ = std::min(2 * waits_between_spins_ + 1, kMostWaitsBetweenSpins);
    return false;
  }

 private:
  static constexpr std::chrono::microseconds kSpin{60};
  static constexpr unsigned kMostWaitsBetweenSpins = 127;

  unsigned waits_between_spins_ = 0;
  unsigned waits_since_spin_ = 0;
};

}  // namespace verbena::live
