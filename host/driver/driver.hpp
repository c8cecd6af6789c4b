#pragma once

#include "verbena/host/driver/device_state.hpp"
#include "verbena/host/driver/directory.hpp"
#include "verbena/host/driver/mad_layer.hpp"

namespace verbena::driver {

// What a host's kernel has for its InfiniBand device.
struct Driver {
  Driver(Device& its_device, const Directory& its_directory)
      : device(its_device), directory(its_directory), state(device), mads(device) {}

  Device& device;
  const Directory& directory;
  DeviceState state;
  MadLayer mads;
};

}  // namespace verbena::driver
