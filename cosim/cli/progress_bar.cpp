#include "verbena/cosim/cli/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace verbena::cli {

using namespace std::chrono_literals;

ProgressBar::ProgressBar()
    : on_terminal_(isatty(STDERR_FILENO) != 0), next_draw_(Clock::now() + 1s) {}

ProgressBar::~ProgressBar() {
  if (visible_) {
    std::fputs("\r\033[K", stderr);
  }
}

void ProgressBar::show(double share_done) {
  constexpr int kWidth = 40;
  const Clock::time_point now = Clock::now();
  if (started_ == Clock::time_point{}) {
    started_ = now;
  }
  if (!on_terminal_ || now < next_draw_) {
    return;
  }
  next_draw_ = now + 100ms;
  visible_ = true;
  const std::chrono::duration<double> elapsed = now - started_;
  const auto filled = static_cast<int>(share_done * kWidth);
  fmt::print(stderr, "\r[{:#<{}}{:.<{}}] {:3.0f}%, {:.0f} s left\033[K", "", filled, "",
             kWidth - filled, share_done * 100, elapsed.count() * (1 - share_done) / share_done);
}

}  // namespace verbena::cli
