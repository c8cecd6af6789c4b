#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "verbena/rtl_models/chip/mad_queue.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::chip {

// Carries MADs one way, each to arrive at its time and none before an earlier one.
class MadDelayLine {
 public:
  MadDelayLine(sim::Calendar& calendar, std::function<void(const MadDescriptor&)> destination)
      : calendar_(calendar), destination_(std::move(destination)) {}

  void send(const MadDescriptor& descriptor, Picoseconds arrival) {
    under_way_.push(descriptor);
    last_arrival_ = std::max(last_arrival_, arrival);
    calendar_.at<&MadDelayLine::arrive>(last_arrival_, this);
  }

  // Loses the MADs under way that `lost` picks.
  template <class Predicate>
  void lose(Predicate lost) {
    for (MadQueue::Place& place : under_way_) {
      place.lost = place.lost || lost(place.descriptor);
    }
  }

 private:
  void arrive() {
    if (!under_way_.front().lost) {
      destination_(under_way_.front().descriptor);
    }
    under_way_.pop();
  }

  sim::Calendar& calendar_;
  std::function<void(const MadDescriptor&)> destination_;
  MadQueue under_way_;
  Picoseconds last_arrival_;
};

}  // namespace verbena::chip
