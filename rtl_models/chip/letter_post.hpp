#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "verbena/rtl_models/chip/letter_queue.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::chip {

// Carries letters one way, each to arrive at its time and none before an earlier one.
class LetterPost {
 public:
  LetterPost(sim::Calendar& calendar, std::function<void(const Letter&)> destination)
      : calendar_(calendar), destination_(std::move(destination)) {}

  void send(const Letter& letter, Picoseconds arrival) {
    under_way_.push(letter);
    last_arrival_ = std::max(last_arrival_, arrival);
    calendar_.at<&LetterPost::arrive>(last_arrival_, this);
  }

  // Loses the letters under way that `lost` picks.
  template <class Predicate>
  void lose(Predicate lost) {
    for (LetterQueue::Place& place : under_way_) {
      place.lost = place.lost || lost(place.letter);
    }
  }

 private:
  void arrive() {
    if (!under_way_.front().lost) {
      destination_(under_way_.front().letter);
    }
    under_way_.pop();
  }

  sim::Calendar& calendar_;
  std::function<void(const Letter&)> destination_;
  LetterQueue under_way_;
  Picoseconds last_arrival_;
};

}  // namespace verbena::chip
