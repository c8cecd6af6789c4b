#pragma once

#include <span>

#include "verbena/host/driver/driver.hpp"
#include "verbena/host/driver/file.hpp"

namespace verbena::driver {

// What a program takes its NIC for.
enum class DeviceKind : std::uint8_t { kInfiniBand, kIwarp };

struct Opening {
  Driver& driver;  // whose state is known
  Process& process;
  Descriptor descriptor;
  std::uint64_t mappable_base;  // for a uverbs file; see Process
  DeviceKind device = DeviceKind::kInfiniBand;
  std::span<Driver* const> other_devices;  // that the program sees, for rdma_cm
};

// A file's name among all of a host's devices, such as "uverbs1", as one device's file.
struct DeviceFileName {
  Driver* driver;
  std::string name;  // as if that device were the only one
};
DeviceFileName find_device_file(std::span<Driver* const> devices, std::string_view name);

// `name` is such as "umad0", or "events" for an EventFile. With "iwarp/" before it, the file is
// the iWARP device's.
std::unique_ptr<File> open_file(const Opening& opening, std::string_view name);

}  // namespace verbena::driver
