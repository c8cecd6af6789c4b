#pragma once

#include "verbena/firmware/agents/smp_request.hpp"
#include "verbena/firmware/hal/hal.hpp"

namespace verbena::firmware {

// For an attribute that is a table's memory as it is, with the block in the modifier.
inline wire::MadStatus access_block(hal::Hal& hal, const regs::Place& table,
                                    const SmpRequest& request) {
  const std::uint32_t block = request.modifier();
  if (block >= table.size / wire::smp::kDataBytes) {
    return wire::MadStatus::kInvalidValue;
  }
  const std::uint32_t address = table.address() + block * wire::smp::kDataBytes;
  if (request.is_set()) {
    hal.write_bytes(address, request.data());
  } else {
    hal.read_bytes(address, request.data());
  }
  return wire::MadStatus::kOk;
}

}  // namespace verbena::firmware
