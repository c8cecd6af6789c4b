#pragma once

#include <cstdint>
#include <optional>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/firmware/wire/mad.hpp"

namespace verbena::formats {

// Something done to the hardware from outside.
struct Fault {
  enum class Kind : std::uint8_t { kLinkDown, kLinkUp, kBitErrors, kMadLoss, kReset };

  Kind kind = Kind::kLinkDown;
  Place where;
  double rate = 0;                             // of bit errors or lost MADs
  std::optional<wire::AttributeId> attribute;  // of the MADs that are lost
  Picoseconds at;                              // from the start of the traffic
  Picoseconds every;                           // 0 if it strikes once
  std::optional<std::int64_t> repeat;          // with `every`: how often it strikes in all
};

}  // namespace verbena::formats
