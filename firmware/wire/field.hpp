#pragma once

#include <cstdint>
#include <span>

namespace verbena::wire {

using Bytes = std::span<std::uint8_t>;
using ConstBytes = std::span<const std::uint8_t>;

// A big-endian bit field, placed as in the tables of the InfiniBand specification: bit 0 is the
// top bit of byte 0. It may not touch more than eight bytes.
template <class Value = std::uint32_t>
struct Field {
  unsigned offset;
  unsigned width;

  constexpr Value get(ConstBytes bytes) const {
    return static_cast<Value>(load(bytes) >> shift() & mask());
  }

  constexpr void set(Bytes bytes, Value value) const {
    std::uint64_t word = load(bytes) & ~(mask() << shift());
    word |= (static_cast<std::uint64_t>(value) & mask()) << shift();
    for (unsigned i = end_byte(); i-- > offset / 8; word >>= 8) {
      bytes[i] = static_cast<std::uint8_t>(word);
    }
  }

  // Element `index` of a packed array that starts with this field.
  constexpr Field operator[](unsigned index) const { return {offset + index * width, width}; }

 private:
  constexpr unsigned end_byte() const { return (offset + width + 7) / 8; }
  constexpr unsigned shift() const { return end_byte() * 8 - offset - width; }
  constexpr std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - width); }
  constexpr std::uint64_t load(ConstBytes bytes) const {
    std::uint64_t word = 0;
    for (unsigned i = offset / 8; i < end_byte(); ++i) {
      word = word << 8 | bytes[i];
    }
    return word;
  }
};

}  // namespace verbena::wire
