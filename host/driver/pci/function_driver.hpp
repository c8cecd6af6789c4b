#pragma once

#include "verbena/host/driver/device.hpp"
#include "verbena/host/driver/offload/offload_device.hpp"
#include "verbena/host/driver/pci/function_users.hpp"
#include "verbena/host/driver/pci/message_queues.hpp"

namespace verbena::driver {

// The host's clock and timers.
class Timers {
 public:
  virtual Picoseconds now() const = 0;
  virtual void call_at(Picoseconds time, std::function<void()> action) = 0;

 protected:
  ~Timers() = default;
};

// The driver's lowest layer. It probes the PCIe function and sets it up, and carries all that the
// upper layers exchange with the chip through its registers and message queues.
class FunctionDriver final : public Device,
                             private QueueDevice,
                             private OffloadDevice,
                             private PciSlot::Owner {
 public:
  // `offload` is the TCP side's configuration. A switch has none, and no queue pairs either.
  FunctionDriver(PciSlot& slot, Timers& timers, std::optional<Settings> offload);

  // Before any time passes.
  void set_listener(DeviceListener& listener) { listener_ = &listener; }

  void post_mad(PortNumber port, const wire::Mad& mad, const wire::MadAddress& to) override;
  void post_command(PortNumber port, const wire::Mad& command) override;
  Picoseconds now() const override { return timers_.now(); }
  void wake_at(Picoseconds time) override;
  void call_at(Picoseconds time, std::function<void()> action) override {
    timers_.call_at(time, std::move(action));
  }
  QueueDevice* queues() override { return settings_ ? this : nullptr; }
  OffloadDevice* offload() override { return settings_ ? this : nullptr; }
  FunctionDriver* function() override { return this; }

  // Unbinds this driver and resets the function, so that `borrower` can drive it with `memory` as
  // its DMA space. What the upper layers post meanwhile is lost.
  PciSlot& lend(PciSlot::Owner& borrower, std::shared_ptr<HostMemory> memory);
  // Resets the function and binds this driver again. The upper layers take it for a chip's reset.
  void take_back();
  bool is_lent() const { return state_ == State::kLent; }
  FunctionUsers& users() { return users_; }

  std::uint64_t mads_posted() const { return mads_posted_; }

 private:
  enum class State : std::uint8_t { kProbing, kRunning, kUnknownFunction, kLent };

  void probe();
  void set_up();
  void submit(entries::Queue queue, const entries::Entry& entry, wire::ConstBytes body);
  void drain(entries::Queue queue);
  void pass_up(entries::Queue queue, const entries::Entry& entry);

  void interrupt(std::uint32_t vector) override;
  // Only a program's own memory can fail, and then its request does too.
  void dma_refused(const DmaAccess& /*fault*/) override {}
  void power_cycled() override;

  AddressSpace map_memory(std::shared_ptr<HostMemory> memory) override;
  void unmap_memory(AddressSpace space) override { slot_.unmap(space); }
  void ring_doorbell(ContextNumber qp, std::uint32_t requests) override;
  void arm(ContextNumber cq, bool solicited_only) override;

  Settings settings() const override { return *settings_; }
  void post(wire::ConstBytes work_request) override;
  void set_response_handler(ResponseHandler handler) override { cpl_handler_ = std::move(handler); }

  PciSlot& slot_;
  Timers& timers_;
  std::optional<Settings> settings_;
  DeviceListener* listener_ = nullptr;
  ResponseHandler cpl_handler_;
  FunctionUsers users_;
  MessageQueues message_queues_{slot_};
  std::vector<std::uint8_t> body_;  // of the entry that is being passed up
  State state_ = State::kProbing;
  std::uint32_t probes_ = 0;
  std::uint32_t spaces_mapped_ = 0;
  std::uint64_t mads_posted_ = 0;
};

}  // namespace verbena::driver
