#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "verbena/firmware/wire/field.hpp"

// A table that takes room only up to its last written byte. The rest reads as `blank`.
namespace verbena::chip {

inline void read_growing(const std::vector<std::uint8_t>& memory, std::size_t offset,
                         wire::Bytes data, std::uint8_t blank) {
  for (std::uint8_t& byte : data) {
    byte = offset < memory.size() ? memory[offset] : blank;
    ++offset;
  }
}

inline void write_growing(std::vector<std::uint8_t>& memory, std::size_t offset,
                          wire::ConstBytes data, std::uint8_t blank) {
  memory.resize(std::max(memory.size(), offset + data.size()), blank);
  std::ranges::copy(data, &memory[offset]);
}

}  // namespace verbena::chip
