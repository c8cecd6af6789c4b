#pragma once

#include "verbena/firmware/agents/mailbox.hpp"

namespace verbena::firmware {

struct NextHop {
  enum class Kind : std::uint8_t { kDiscard, kHere, kOutOfPort, kToLid };

  Kind kind = Kind::kDiscard;
  PortNumber port{};
  Lid lid{};
};

// Moves a directed-route SMP one step along its path, and says where that is. A path may have a
// LID-routed part before it and one after. `starts_here` is for an SMP that this node made.
NextHop advance_directed_route(MadDescriptor& descriptor, bool starts_here, bool is_switch);

}  // namespace verbena::firmware
