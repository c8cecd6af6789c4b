#pragma once

#include <algorithm>
#include <functional>

#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::blocks {

// Clocks a block's RTL, and keeps its place in simulated time.
//
// The cycles that a contract gives an operation are part of the chip's latency already. Each
// further cycle, in which the block stalls or has yet to answer, makes it busy for a nanosecond.
class BlockClock {
 public:
  // `edge` clocks the block and the RAM beside it.
  explicit BlockClock(rtl::Core& core, std::function<void()> edge = {});

  // An operation is asked for at `time`. With its inputs still idle, the block first gets the
  // cycles that have passed since its last one, for as long as they change it.
  void begin(Picoseconds time);
  void begin() { begin(core_.now()); }
  // For a lookup that needs no edge: the block's place in time moves only if it stalls.
  void begin_lookup() {
    asked_at_ = core_.now();
    waits_ = 0;
  }

  // Settles the operation that is at the pins, and clocks the block while it stalls or `is_done` is
  // false. The first `free_cycles` of those take no time. False if the block never gets done.
  template <class IsDone>
  bool wait_until(IsDone is_done, unsigned free_cycles = 0) {
    for (unsigned cycles = 0; cycles < kLongestWait; ++cycles) {
      core_.settle();
      if (core_.get(stall_) == 0 && is_done()) [[likely]] {
        return true;
      }
      edge();
      if (cycles >= free_cycles) {
        count_wait();
      }
    }
    report_no_answer();
    return false;
  }
  void wait_until_taken() {
    wait_until([] { return true; });
  }

  // The edge that ends a cycle of the operation.
  void finish() {
    edge();
    free_at_ = std::max(free_at_, (waits_ > 0 ? busy_until_ : asked_at_) + kCycle);
  }
  // A lookup gets that edge only if it has waited.
  void finish_lookup() {
    if (waits_ > 0) {
      finish();
    }
  }

  unsigned waits() const { return waits_; }  // of the last operation
  Picoseconds busy_until() const { return busy_until_; }

 private:
  static constexpr Picoseconds kCycle = nanoseconds(1);
  static constexpr unsigned kLongestWait = 65'536;

  void edge() { edge_ ? edge_() : core_.tick(); }
  void count_wait();
  void report_no_answer();

  rtl::Core& core_;
  std::function<void()> edge_;
  rtl::PinId stall_;
  Picoseconds asked_at_;
  Picoseconds free_at_;  // the start of the block's next cycle
  Picoseconds busy_until_;
  unsigned waits_ = 0;
};

}  // namespace verbena::blocks
