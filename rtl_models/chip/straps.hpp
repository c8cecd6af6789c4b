#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::chip {

// What a chip is built with.
struct Straps {
  NodeType type = NodeType::kAdapter;
  Guid guid{};
  Guid system_guid{};
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;
  std::string description;
  bool enhanced_port0 = false;
  std::vector<link::PortStraps> ports;  // by number, so one more than the external ports
  blocks::BufferSizes buffer;           // of each input
  Picoseconds host_latency;             // of a MAD between the host and the mailbox
};

// What became of hosts' data packets at one chip.
struct Tally {
  std::uint64_t sent = 0;
  std::uint64_t copied = 0;
  std::uint64_t delivered = 0;
  std::uint64_t dropped = 0;
  std::uint64_t data_hops = 0;
  std::uint64_t reordered = 0;
};

}  // namespace verbena::chip
