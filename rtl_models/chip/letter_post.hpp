#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <optional>
#include <utility>

#include "verbena/rtl_models/chip/mailbox.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::chip {

// Carries letters one way, each to arrive at its time and none before an earlier one.
class LetterPost {
 public:
  LetterPost(sim::Calendar& calendar, std::function<void(const Letter&)> destination)
      : calendar_(calendar), destination_(std::move(destination)) {}

  void send(const Letter& letter, Picoseconds arrival) {
    under_way_.emplace_back(letter);
    last_arrival_ = std::max(last_arrival_, arrival);
    calendar_.at<&LetterPost::arrive>(last_arrival_, this);
  }

  // Loses the letters under way that `lost` picks.
  template <class Predicate>
  void lose(Predicate lost) {
    for (std::optional<Letter>& letter : under_way_) {
      if (letter && lost(*letter)) {
        letter.reset();
      }
    }
  }

 private:
  void arrive() {
    if (under_way_.front()) {
      destination_(*under_way_.front());
    }
    under_way_.pop_front();
  }

  sim::Calendar& calendar_;
  std::function<void(const Letter&)> destination_;
  std::list<std::optional<Letter>> under_way_;
  Picoseconds last_arrival_;
};

}  // namespace verbena::chip
