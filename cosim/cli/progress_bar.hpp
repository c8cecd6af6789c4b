#pragma once

#include <chrono>

namespace verbena::cli {

// Shows on standard error if that is a terminal, and only once a run has proved long.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(double share_done);

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_;
  bool visible_ = false;
  Clock::time_point started_;  // at the first call of show()
  Clock::time_point next_draw_;
};

}  // namespace verbena::cli
