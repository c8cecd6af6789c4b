#pragma once

#include <functional>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::driver {

// All that a driver has of its chip, and a clock. No call here calls back into the driver.
class Device {
 public:
  virtual void post_mad(PortNumber port, const wire::Mad& mad, const wire::MadAddress& to) = 0;
  // See wire/host_commands.hpp.
  virtual void post_command(PortNumber port, const wire::Mad& command) = 0;
  virtual Picoseconds now() const = 0;
  // Asks for a call of MadLayer::wake() at `time`. Earlier requests may still be honoured.
  virtual void wake_at(Picoseconds time) = 0;
  // For all other timers. It cannot be cancelled.
  virtual void call_at(Picoseconds time, std::function<void()> action) = 0;

 protected:
  ~Device() = default;
};

}  // namespace verbena::driver
