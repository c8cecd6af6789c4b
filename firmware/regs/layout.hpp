#pragma once

#include <array>
#include <cstdint>

#include "verbena/firmware/wire/field.hpp"

// Copies the structures of entries.toml to and from their bytes in host memory. It goes field by
// field, so no padding leaks to the host, and any bytes make a valid structure.
namespace verbena::entries {

// Generated for each structure: its size, its fields' offsets, and visit().
template <class Structure>
struct Layout;

template <class Value>
inline constexpr std::uint32_t kBytesOf = [] {
  if constexpr (__is_class(Value)) {
    return Layout<Value>::kBytes;
  } else {
    return sizeof(Value);
  }
}();

inline void read_into(wire::ConstBytes bytes, bool& value) {
  value = bytes[0] != 0;
}

template <class Value>
void read_into(wire::ConstBytes bytes, Value& value) {
  if constexpr (__is_class(Value)) {
    Layout<Value>::visit(value, [bytes](std::uint32_t offset, auto& field) {
      read_into(bytes.subspan(offset), field);
    });
  } else {
    __builtin_memcpy(&value, bytes.data(), sizeof value);
  }
}

// `bytes` must be at least kBytesOf<Value> long, here and below.
template <class Value>
Value load(wire::ConstBytes bytes) {
  Value value{};
  read_into(bytes, value);
  return value;
}

template <class Value>
void store(wire::Bytes bytes, const Value& value) {
  if constexpr (__is_class(Value)) {
    Layout<Value>::visit(value, [bytes](std::uint32_t offset, const auto& field) {
      store(bytes.subspan(offset), field);
    });
  } else {
    __builtin_memcpy(bytes.data(), &value, sizeof value);
  }
}

template <class Value>
std::array<std::uint8_t, kBytesOf<Value>> encode(const Value& value) {
  std::array<std::uint8_t, kBytesOf<Value>> bytes{};
  store(bytes, value);
  return bytes;
}

}  // namespace verbena::entries
