#pragma once

#include <optional>

#include "verbena/rtl_models/chip/chip.hpp"
#include "verbena/rtl_models/nic/port_inputs.hpp"

namespace verbena::chip {

class RateLimiter;

// How a NIC's InfiniBand transport is built.
struct TransportStraps {
  // What its send and receive pipelines add to a packet's way. All of it is spent at the receiver.
  Picoseconds latency;
  // Of each of the engines that process packets side by side, so it adds latency and limits
  // nothing.
  std::optional<BitRate> engine_rate;
  Picoseconds message_interval;  // the least between two messages, each way
  bool out_of_order = false;     // it places RDMA data that arrives out of order
};

// What the engines of one NIC share.
struct NicResources {
  sim::Context& context;
  Chip& chip;
  Tally& tally;
  pcie::HostBus& bus;
  TransportStraps straps;
  PortInputs inputs;
  RateLimiter* rate_limiter = nullptr;    // until firmware first uses congestion control
  std::uint64_t programs_bytes_sent = 0;  // see NicChip
};

}  // namespace verbena::chip
