#pragma once

#include <cstdint>

#include "verbena/rtl_models/cpu/riscv/memory.hpp"

namespace verbena::riscv {

// As in mstatus.MPP.
enum class Privilege : std::uint8_t { kUser = 0, kMachine = 3 };

// An access to memory, as PMP and the triggers see it. An AMO both reads and writes.
struct MemoryAccess {
  AddressRange bytes;
  bool reads = false;
  bool writes = false;
  bool executes = false;
};

}  // namespace verbena::riscv
