#pragma once

#include "verbena/firmware/agents/smp_request.hpp"
#include "verbena/firmware/hal/hal.hpp"

namespace verbena::firmware {

// For an attribute that is a block of a table's memory, as it is.
inline void transfer_block(hal::Hal& hal, const regs::Place& table, std::uint32_t block,
                           const SmpRequest& request) {
  const std::uint32_t address = table.address() + block * wire::smp::kDataBytes;
  if (request.is_set()) {
    hal.write_bytes(address, request.data());
  } else {
    hal.read_bytes(address, request.data());
  }
}

}  // namespace verbena::firmware
