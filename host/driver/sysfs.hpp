#pragma once

#include <map>
#include <span>
#include <string>

#include "verbena/host/driver/driver.hpp"

namespace verbena::driver {

// Contents, by path from the root.
using SysfsFiles = std::map<std::string, std::string>;

inline constexpr const char* kDefaultDeviceName = "verbena0";

struct NamedDevice {
  std::string name;
  const Driver* driver;  // whose state is known
};

// What Linux would show of a host's devices. Their files are numbered in this order.
SysfsFiles sysfs_files(std::span<const NamedDevice> devices);
// Their ports' `counters` folders, as last refreshed.
SysfsFiles counter_files(std::span<const NamedDevice> devices);

}  // namespace verbena::driver
