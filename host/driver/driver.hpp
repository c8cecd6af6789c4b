#pragma once

#include "verbena/host/driver/device_state.hpp"
#include "verbena/host/driver/mad_layer.hpp"

namespace verbena::driver {

// What a host's kernel has for its InfiniBand device.
struct Driver {
  explicit Driver(Device& device) : state(device), mads(device) {}

  DeviceState state;
  MadLayer mads;
};

}  // namespace verbena::driver
