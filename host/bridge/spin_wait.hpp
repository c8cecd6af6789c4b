#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>

namespace verbena::bridge {

// A short busy-wait before a sleep, because the other end of the bridge, in the middle of an
// exchange, answers sooner than a core can sleep and wake. It yields meanwhile, as the answer may
// depend on a thread that needs this same core. If spinning finds nothing, or a busy machine makes
// it lose a whole time slice, it backs off exponentially.
class SpinWait {
 public:
  // False if the caller must sleep.
  template <class Condition>
  bool until(Condition is_met) {
    if (waits_since_spin_++ < waits_between_spins_) {
      return false;
    }
    waits_since_spin_ = 0;
    const std::chrono::nanoseconds start = wall_time();
    std::chrono::nanoseconds spent{};
    bool met = false;
    while (!met && spent < kSpin) {
      sched_yield();
      met = is_met();
      spent = wall_time() - start;
    }
    waits_between_spins_ = met && spent < kLostSlice
                               ? waits_between_spins_ / 2
                               : std::min(2 * waits_between_spins_ + 1, kMostWaitsBetweenSpins);
    return met;
  }

 private:
  static constexpr std::chrono::microseconds kSpin{200};
  static constexpr std::chrono::microseconds kLostSlice{700};
  static constexpr unsigned kMostWaitsBetweenSpins = 127;

  // By system call, as a program's C library may show it simulated time.
  static std::chrono::nanoseconds wall_time() {
    timespec time{};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  unsigned waits_between_spins_ = 0;
  unsigned waits_since_spin_ = 0;
};

}  // namespace verbena::bridge
