#pragma once

#include <charconv>
#include <string_view>

namespace verbena::driver {

struct DeviceNumber {
  unsigned major = 0;
  unsigned minor = 0;
};

// Of a file in /dev/infiniband, by its name. sysfs and the preload's stat() both show it, and
// libibverbs checks that they agree. Linux has fixed numbers for the first three kinds.
inline DeviceNumber device_number(std::string_view name) {
  constexpr unsigned kInfiniBand = 231;
  constexpr unsigned kMiscellaneous = 10;
  unsigned index = 0;
  std::from_chars(name.begin() + name.find_last_not_of("0123456789") + 1, name.end(), index);
  if (name.starts_with("umad")) {
    return {kInfiniBand, index};
  }
  if (name.starts_with("issm")) {
    return {kInfiniBand, 64 + index};
  }
  if (name.starts_with("uverbs")) {
    return {kInfiniBand, 192 + index};
  }
  return {kMiscellaneous, name == "rdma_cm" ? 121U : 122U};
}

}  // namespace verbena::driver
