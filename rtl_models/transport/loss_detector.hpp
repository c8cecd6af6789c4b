#pragma once

#include <algorithm>

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::chip {

// Decides how long a NIC waits for a missing packet before it asks for that again. All its queue
// pairs share what it learns, as light contexts are too short-lived to learn on their own.
class LossDetector {
 public:
  explicit LossDetector(bool fabric_reorders) : fabric_reorders_(fabric_reorders) {}

  // False on fixed routes, where a gap in the PSNs proves a loss.
  bool fabric_reorders() const { return fabric_reorders_; }

  // For a packet that is late, or that has been asked for.
  Picoseconds patience(const link::Port& port) const {
    return std::max(port.time_on_wire(kQueuedBytes), longest_delay_ * kMargin);
  }

  // A packet has been this late, or a queue has held one for this long.
  void observe(Picoseconds delay, Picoseconds now) {
    if (delay >= longest_delay_ || now >= halves_at_) {
      longest_delay_ = std::max(delay, Picoseconds{longest_delay_.count / 2});
      halves_at_ = now + kHalfLife + longest_delay_ * kMargin;
    }
  }

 private:
  // What may be queued ahead of a packet on one path and not on another: the full input buffers of
  // about two switches.
  static constexpr std::uint32_t kQueuedBytes = 8 << 20;
  static constexpr std::int64_t kMargin = 4;
  static constexpr Picoseconds kHalfLife = milliseconds(10);

  bool fabric_reorders_;
  Picoseconds longest_delay_;
  Picoseconds halves_at_;
};

}  // namespace verbena::chip
