#include "verbena/rtl_models/blocks/block_clock.hpp"

#include <fmt/core.h>

#include <utility>

namespace verbena::blocks {

BlockClock::BlockClock(rtl::Core& core, std::function<void()> edge)
    : core_(core), edge_(std::move(edge)), stall_(core.contract().find("stall_o")) {}

void BlockClock::begin(Picoseconds time) {
  // A block with a free-running counter changes in every cycle.
  constexpr std::int64_t kMostIdleCycles = 4096;
  asked_at_ = time;
  waits_ = 0;
  if (core_.needs_idle_cycles()) {
    const std::function<void()> idle_cycle = [this] {
      core_.settle();
      edge();
    };
    std::int64_t left = std::min((time - free_at_).count / kCycle.count, kMostIdleCycles);
    while (left > 0 && core_.is_changed_by(idle_cycle)) {
      --left;
    }
  }
  free_at_ = std::max(free_at_, time);
}

void BlockClock::count_wait() {
  ++waits_;
  busy_until_ = free_at_ = std::max(free_at_, asked_at_) + kCycle;
}

void BlockClock::report_no_answer() {
  core_.breach(fmt::format("it gave no answer in {} cycles", kLongestWait));
}

}  // namespace verbena::blocks
