#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "verbena/firmware/wire/pci.hpp"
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
  link::InputStraps input;
  pci::BusSettings bus;
};

}  // namespace verbena::chip
