#pragma once

#include "verbena/firmware/regs/commands.hpp"
#include "verbena/firmware/regs/message_queue.hpp"
#include "verbena/rtl_models/pcie/host_bus.hpp"
#include "verbena/rtl_models/pcie/interrupts.hpp"

namespace verbena::pcie {

// What the message queues of one function share.
struct FunctionResources {
  sim::Calendar& calendar;
  HostBus& bus;
  DmaPort& dma;
  Interrupts& interrupts;
  ErrorSink& errors;
};

// What the NIC's ends of both kinds of message queue have: the registers, and DMA to the ring.
class MessageRing {
 public:
  entries::Queue id() const { return id_; }
  bool is_enabled() const { return registers_.control.enable; }
  std::uint32_t ring_bytes() const { return 1U << registers_.control.log2_bytes; }
  // Goes on with whatever waits.
  virtual void resume() = 0;

  bool read_registers(std::uint32_t offset, wire::Bytes data) const {
    return decode_read(registers_, *this, offset, data);
  }
  bool write_registers(std::uint32_t offset, wire::ConstBytes data) {
    return decode_write(registers_, *this, offset, data);
  }
  void written(const regs::message_queue::Control& control);
  void write(regs::message_queue::Doorbell doorbell);

 protected:
  static constexpr std::uint32_t kEntryBytes = entries::kBytesOf<entries::Entry>;

  MessageRing(const FunctionResources& function, entries::Queue id)
      : function_(function), id_(id) {}
  ~MessageRing() = default;

  // The host has written `control`, or the function was reset. Both positions are 0.
  virtual void restarted() = 0;
  // The most that the host's position may be.
  virtual std::uint32_t furthest_host_position() const = 0;
  virtual void doorbell_rung() = 0;

  void reset_registers();
  // A DMA that fails disables the queue.
  bool read_ring(std::uint32_t position, wire::Bytes data);
  bool write_ring(std::uint32_t position, wire::ConstBytes data);
  bool publish_position(HostMemory::Purpose purpose);
  void interrupt() const { function_.interrupts.raise(registers_.control.vector); }

  const FunctionResources& function_;
  std::uint32_t host_position_ = 0;
  std::uint32_t position_ = 0;

 private:
  template <class Data, class Move>
  bool transfer(std::uint32_t position, Data data, Move move);
  std::uint32_t offset_in_bar(const regs::Place& place) const { return place.address(raw(id_)); }

  regs::message_queue::Storage registers_;
  std::uint64_t address_ = 0;
  entries::Queue id_;
};

}  // namespace verbena::pcie
