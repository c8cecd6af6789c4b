#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <span>

namespace verbena::live {

// poll() with a short busy-wait first, because a program in the middle of an exchange answers
// sooner than a core can sleep and wake. If spinning finds nothing, as when the program needs this
// same core, it backs off exponentially.
class EagerPoll {
 public:
  int operator()(std::span<pollfd> watched, int timeout_ms) {
    if (timeout_ms != 0 && waits_since_spin_++ >= waits_between_spins_) {
      waits_since_spin_ = 0;
      if (const int ready = spin(watched); ready != 0) {
        waits_between_spins_ /= 2;
        return ready;
      }
      waits_between_spins_ = std::min(2 * waits_between_spins_ + 1, kMostWaitsBetweenSpins);
    }
    return poll(watched.data(), watched.size(), timeout_ms);
  }

 private:
  static constexpr std::chrono::microseconds kSpin{60};
  static constexpr unsigned kMostWaitsBetweenSpins = 127;

  static int spin(std::span<pollfd> watched) {
    using Clock = std::chrono::steady_clock;
    int ready = 0;
    for (const Clock::time_point end = Clock::now() + kSpin; ready == 0 && Clock::now() < end;) {
      ready = poll(watched.data(), watched.size(), 0);
    }
    return ready;
  }

  unsigned waits_between_spins_ = 0;
  unsigned waits_since_spin_ = 0;
};

}  // namespace verbena::live
