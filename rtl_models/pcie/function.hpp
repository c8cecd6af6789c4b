#pragma once

#include <functional>

#include "verbena/firmware/regs/bar.hpp"
#include "verbena/rtl_models/pcie/delivery_queue.hpp"
#include "verbena/rtl_models/pcie/submission_queue.hpp"

namespace verbena::pcie {

// A chip's PCIe function: its configuration space, BAR 0, MSI-X and message queues. It is all that
// a host's driver sees of the chip; docs/driver-guide.md describes it from that side.
class Function final : public ErrorSink {
 public:
  static constexpr std::uint8_t kEventQueues =
      regs::message_queue::kWindow.instances - raw(entries::Queue::kEvents);

  // The chip behind the function.
  class Core : public SubmissionQueue::Consumer {
   public:
    virtual regs::bar::Features features() const = 0;
    virtual Guid node_guid() const = 0;
    // False during a function level reset.
    virtual bool is_ready() const = 0;
    // Both are false if there is no such context.
    virtual bool ring_doorbell(ContextNumber qp, std::uint32_t requests) = 0;
    virtual bool arm(ContextNumber cq, bool solicited_only) = 0;
    // The host has asked for a function level reset, and DMA has stopped.
    virtual void reset_asked() = 0;

   protected:
    ~Core() = default;
  };

  Function(sim::Calendar& calendar, HostBus& bus, DmaSocket& socket, Core& core, bool is_switch);

  // A transaction from the host, at the time at which it arrives.
  void access(tlm::tlm_generic_payload& access);
  // Lands what the chip had to say, and then resets all.
  void power_cycle();
  // Call it when the core has become ready.
  void resume();

  HostBus& bus() const { return resources_.bus; }
  DmaPort& dma() { return dma_; }
  SubmissionQueue& to_nic(entries::Queue queue) { return to_nic_[raw(queue) / 2]; }
  DeliveryQueue& to_host(entries::Queue queue);

  // The event lands no sooner than `earliest`.
  void raise(const entries::Event& event, std::uint8_t event_queue = 0, Picoseconds earliest = {});
  void report(entries::Error error, std::uint32_t number, std::uint64_t detail) override;
  // For a trace.
  void set_error_observer(std::function<void(const entries::Event&)> observer) {
    error_observer_ = std::move(observer);
  }

  // The handlers of the `bar` block.
  regs::bar::Features read(regs::bar::Features) const;
  regs::bar::Status read(regs::bar::Status /*tag*/) const { return {core_.is_ready()}; }
  regs::bar::NodeGuid read(regs::bar::NodeGuid /*tag*/) const { return {core_.node_guid()}; }
  void write(regs::bar::QpDoorbell doorbell);
  void write(regs::bar::CqDoorbell doorbell);

 private:
  static constexpr std::size_t kQueuePairs = raw(entries::Queue::kEvents) / 2;

  bool access_config(std::uint32_t offset, bool is_write, wire::Bytes data);
  bool access_bar(std::uint32_t offset, bool is_write, wire::Bytes data);
  MessageRing& ring(std::uint32_t index);
  void reset();

  Core& core_;
  ConfigSpace config_;
  DmaPort dma_;
  Interrupts interrupts_{config_, dma_};
  FunctionResources resources_;
  regs::bar::Storage registers_;
  std::array<SubmissionQueue, kQueuePairs> to_nic_;
  std::array<DeliveryQueue, kQueuePairs + kEventQueues> to_host_;
  std::function<void(const entries::Event&)> error_observer_;
};

}  // namespace verbena::pcie
