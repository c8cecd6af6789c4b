#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace verbena::sim {

// Decides whether the workers pay. They do not if other programs hold the cores, or if the traffic
// is in few partitions. The kernel's thread then runs all partitions in turn, while the workers
// sleep, and tries them again after a rest that doubles each time.
class ThreadGovernor {
 public:
  using Clock = std::chrono::steady_clock;

  // Of windows that the workers took part in.
  struct Sample {
    Clock::duration wall_time{};
    Clock::duration own_time{};  // in which the kernel's thread fired events
    std::uint64_t events = 0;
    std::uint64_t own_events = 0;
  };

  bool wants_workers(Clock::time_point now) const { return now >= rest_until_; }

  void add(const Sample& window, Clock::time_point now) {
    sum_ = {sum_.wall_time + window.wall_time, sum_.own_time + window.own_time,
            sum_.events + window.events, sum_.own_events + window.own_events};
    if (sum_.wall_time < kTrial) {
      return;
    }
    // Alone, the kernel's thread would have fired all the events at the pace of its own.
    if (sum_.own_time * static_cast<double>(sum_.events) >=
        sum_.wall_time * (kLeastGain * static_cast<double>(sum_.own_events))) {
      rest_ = std::max<Clock::duration>(rest_ / 2, kShortestRest);
    } else {
      rest_until_ = now + rest_;
      rest_ = std::min<Clock::duration>(rest_ * 2, kLongestRest);
    }
    sum_ = {};
  }

 private:
  static constexpr std::chrono::milliseconds kTrial{20};
  static constexpr std::chrono::milliseconds kShortestRest{10};
  static constexpr std::chrono::milliseconds kLongestRest{1280};
  // Above 1, as an event costs more when its packet comes from another core's cache.
  static constexpr double kLeastGain = 1.15;

  Sample sum_;
  Clock::duration rest_ = kShortestRest;
  Clock::time_point rest_until_;
};

}  // namespace verbena::sim
