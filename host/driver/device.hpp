#pragma once

#include <functional>
#include <memory>

#include "verbena/firmware/regs/entries.hpp"
#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"

namespace verbena::driver {

class FunctionDriver;
class OffloadDevice;

// The host's IOMMU. Its entries change at once.
class DmaMapper {
 public:
  // Gives the memory an address space of its own.
  virtual AddressSpace map_memory(std::shared_ptr<HostMemory> memory) = 0;
  virtual void unmap_memory(AddressSpace space) = 0;

 protected:
  ~DmaMapper() = default;
};

// A NIC's doorbells.
class QueueDevice : public virtual DmaMapper {
 public:
  // For this many new requests, or with 0 for all that the ring holds.
  virtual void ring_doorbell(ContextNumber qp, std::uint32_t requests) = 0;
  virtual void arm(ContextNumber cq, bool solicited_only) = 0;

 protected:
  ~QueueDevice() = default;
};

// What the driver's upper layers hear from the chip.
class DeviceListener {
 public:
  virtual void mad_arrived(PortNumber port, const wire::Mad& mad, const wire::MadAddress& from) = 0;
  // A command's reply, or a port event.
  virtual void command_arrived(PortNumber port, const wire::Mad& mad) = 0;
  virtual void event_arrived(const entries::Event& event) = 0;
  // What was posted before and not yet answered is lost.
  virtual void chip_was_reset() = 0;
  // The slot holds a function that this driver does not know.
  virtual void no_chip_found() = 0;
  // See Device::wake_at().
  virtual void wake() = 0;

 protected:
  ~DeviceListener() = default;
};

// What those layers have of the chip, and a clock. FunctionDriver provides it over the PCIe
// function. No call here calls back into them.
class Device {
 public:
  virtual void post_mad(PortNumber port, const wire::Mad& mad, const wire::MadAddress& to) = 0;
  // See wire/host_commands.hpp.
  virtual void post_command(PortNumber port, const wire::Mad& command) = 0;
  virtual Picoseconds now() const = 0;
  // Asks for a call of DeviceListener::wake() at `time`. Earlier requests may still be honoured.
  virtual void wake_at(Picoseconds time) = 0;
  // For all other timers. It cannot be cancelled.
  virtual void call_at(Picoseconds time, std::function<void()> action) = 0;
  // Null if the chip has none, as a switch does not.
  virtual QueueDevice* queues() { return nullptr; }
  virtual OffloadDevice* offload() { return nullptr; }
  // For lending the bare function to a program.
  virtual FunctionDriver* function() { return nullptr; }

 protected:
  ~Device() = default;
};

}  // namespace verbena::driver
