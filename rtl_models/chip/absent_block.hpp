#pragma once

#include <algorithm>
#include <cstdint>

#include "verbena/firmware/wire/field.hpp"

namespace verbena::chip {

// Stands in for a block that a chip builds on the first write to it. Until then the block has its
// reset values, so that a read, and above all a debugger's, builds nothing.
struct AbsentBlock {
  template <class Register>
  Register read(Register reset_value, unsigned /*index*/ = 0) const {
    return reset_value;
  }

  template <class Memory>
  void read(Memory /*tag*/, std::uint32_t /*offset*/, wire::Bytes data) const {
    std::ranges::fill(data, 0);
  }
};

}  // namespace verbena::chip
