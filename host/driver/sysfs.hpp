#pragma once

#include <map>
#include <string>

#include "verbena/host/driver/device_state.hpp"

namespace verbena::driver {

// What Linux would show of a device whose state is known: contents, by path from the root.
std::map<std::string, std::string> sysfs_files(const DeviceState& device);

}  // namespace verbena::driver
