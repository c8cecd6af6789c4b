#pragma once

#include <functional>
#include <memory>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"

namespace verbena::driver {

class OffloadDevice;

// A NIC's doorbells, and its entries in the IOMMU. These act at once.
class QueueDevice {
 public:
  virtual void map_memory(AddressSpace space, std::shared_ptr<HostMemory> memory) = 0;
  virtual void unmap_memory(AddressSpace space) = 0;
  virtual void ring_doorbell(ContextNumber qp) = 0;
  virtual void arm(ContextNumber cq, bool solicited_only) = 0;

 protected:
  ~QueueDevice() = default;
};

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
  // Null if the chip has none, as a switch does not.
  virtual QueueDevice* queues() { return nullptr; }
  virtual OffloadDevice* offload() { return nullptr; }

 protected:
  ~Device() = default;
};

}  // namespace verbena::driver
