#pragma once

#include "verbena/firmware/wire/adaptive.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::sm {

struct AdaptiveOptions {
  AdaptiveMode mode = AdaptiveMode::kOff;
  bool load_messages = true;
  Picoseconds hold = microseconds(2);
  Picoseconds interval = microseconds(2);
  // In credits queued for a port.
  std::uint16_t unloaded = 20;
  std::uint16_t loaded = 40;
  std::uint16_t overloaded = 80;
  std::uint16_t detour_bias = 400;
  std::uint64_t m_key = 0;  // OpenSM's, which protects the switches
};

}  // namespace verbena::sm
