#pragma once

#include "verbena/rtl_models/chip/chip.hpp"
#include "verbena/rtl_models/nic/port_inputs.hpp"

namespace verbena::chip {

class RateLimiter;

// What the engines of one NIC share.
struct NicResources {
  sim::Context& context;
  Chip& chip;
  Tally& tally;
  pcie::HostBus& bus;
  PortInputs inputs;
  RateLimiter* rate_limiter = nullptr;  // until firmware first uses congestion control
};

}  // namespace verbena::chip
