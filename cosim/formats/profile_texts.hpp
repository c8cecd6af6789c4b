#pragma once

#include <array>
#include <string_view>

#include "verbena/firmware/wire/link.hpp"

namespace verbena::formats {

// A file of profiles/, which the program carries so that a run depends on no installed file.
struct ProfileText {
  std::string_view name;
  LaneSpeed speed;  // the slowest that `auto` gives it to, unless it is the first
  std::string_view text;
};

// Slowest first.
extern const std::array<ProfileText, 6> kProfileTexts;

}  // namespace verbena::formats
