#pragma once

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "verbena/host/driver/device_numbers.hpp"

// libibverbs and UCX check that a file of /dev/infiniband is the character device that sysfs names.
// What stands for it is an ordinary file, an eventfd or a memfd.
namespace verbena::preload {

inline constexpr mode_t kDeviceMode = S_IFCHR | DEFFILEMODE;

inline void show_as_device(std::string_view name, struct stat& status) {
  const driver::DeviceNumber number = driver::device_number(name);
  status.st_mode = kDeviceMode;
  status.st_rdev = makedev(number.major, number.minor);
  status.st_size = 0;
}

inline void show_as_device(std::string_view name, struct statx& status) {
  const driver::DeviceNumber number = driver::device_number(name);
  status.stx_mode = kDeviceMode;
  status.stx_rdev_major = number.major;
  status.stx_rdev_minor = number.minor;
  status.stx_size = 0;
}

}  // namespace verbena::preload
