#pragma once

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
  Picoseconds at;                              // from the moment the subnet is up
};

}  // namespace verbena::formats
