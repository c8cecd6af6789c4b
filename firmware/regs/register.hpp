#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "verbena/firmware/wire/adaptive.hpp"
#include "verbena/firmware/wire/field.hpp"
#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/port_counter.hpp"

// What the generated register headers stand on.
namespace verbena::regs {

static_assert(std::endian::native == std::endian::little, "the register bus is little-endian");

// The addresses of a block, or of a row of like blocks.
struct Window {
  std::uint32_t base;
  std::uint32_t stride;
  std::uint32_t instances;

  constexpr bool holds(std::uint32_t address) const { return address - base < stride * instances; }
  constexpr std::uint32_t instance(std::uint32_t address) const {
    return (address - base) / stride;
  }
  constexpr std::uint32_t offset(std::uint32_t address) const { return (address - base) % stride; }
};

// The addresses of a register, an array of them or a memory.
struct Place {
  Window window;
  std::uint32_t offset;
  std::uint32_t size;

  constexpr std::uint32_t address(std::uint32_t instance = 0) const {
    return window.base + instance * window.stride + offset;
  }
  constexpr bool holds(std::uint32_t at, std::size_t bytes) const {
    return at - offset < size && bytes <= size - (at - offset);
  }
  constexpr bool holds_word(std::uint32_t at, std::size_t bytes) const {
    return at - offset < size && bytes == 4 && at % 4 == 0;
  }
};

// `legal` has a bit for each value of a field that is not reserved.
constexpr bool is_legal_code(std::uint32_t code, std::uint64_t legal) {
  return code < 64 && (legal >> code & 1) != 0;
}

using WordBytes = std::array<std::uint8_t, 4>;

// Stores the 32 bits of `value` that lie at `offset`.
template <class Register>
constexpr void put_word(const Register& value, std::uint32_t offset, wire::Bytes data) {
  const auto word = value.encode() >> (offset % sizeof(typename Register::Word) * 8);
  const auto bytes = std::bit_cast<WordBytes>(static_cast<std::uint32_t>(word));
  std::copy(bytes.begin(), bytes.end(), data.begin());
}

constexpr std::uint32_t get_word(wire::ConstBytes data) {
  return std::bit_cast<std::uint32_t>(WordBytes{data[0], data[1], data[2], data[3]});
}

}  // namespace verbena::regs
