#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <array>
#include <optional>
#include <systemc>
#include <vector>

#include "verbena/firmware/regs/bar.hpp"
#include "verbena/firmware/regs/entries.hpp"
#include "verbena/firmware/regs/message_queue.hpp"
#include "verbena/firmware/regs/msix.hpp"
#include "verbena/firmware/regs/pci_config.hpp"
#include "verbena/rtl_models/pcie/dma_extension.hpp"

// The NIC's PCIe function: configuration space, BAR 0, MSI-X, DMA and the message queues.
class MyFunction : public sc_core::sc_module {
 public:
  using Queue = verbena::entries::Queue;
  using Purpose = verbena::HostMemory::Purpose;

  // The rest of the NIC. The doorbells are false if there is no such context.
  class Core {
   public:
    virtual bool ring_doorbell(verbena::ContextNumber qp) = 0;
    virtual bool arm(verbena::ContextNumber cq, bool solicited_only) = 0;
    virtual void reset() = 0;

   protected:
    ~Core() = default;
  };

  struct Message {
    verbena::entries::Entry entry;
    std::vector<std::uint8_t> body;
  };

  MyFunction(const sc_core::sc_module_name& name, Core& core, unsigned ports, verbena::Guid guid);

  tlm_utils::simple_target_socket<MyFunction> registers{"registers"};
  tlm_utils::simple_initiator_socket<MyFunction> dma{"dma"};

  // Notified after each write of the host's.
  const sc_core::sc_event& written() const { return written_; }
  bool is_bus_master() const { return state_.command.bus_master; }

  // DMA moves its bytes at once, and adds up its time until wait_for_dma(). So no register access
  // comes in the middle of a step of the NIC's work.
  bool read(verbena::AddressSpace space, std::uint64_t address, verbena::wire::Bytes data);
  bool write(verbena::AddressSpace space, std::uint64_t address, verbena::wire::ConstBytes data,
             Purpose purpose = Purpose::kOther);
  void wait_for_dma();

  // The next entry of a queue to the NIC.
  std::optional<Message> fetch(Queue queue);
  // An entry for a queue to the host. It waits for deliver().
  void post(Queue queue, Message message);
  void raise(const verbena::entries::Event& event);
  void report(verbena::entries::Error error, std::uint32_t number, std::uint64_t detail = 0);
  // Writes the entries that their rings have room for, and sends the interrupts that are due.
  // True if any DMA has yet to be waited for.
  bool deliver();

 private:
  // It has one event queue.
  static constexpr unsigned kQueues = verbena::raw(Queue::kEvents) + 1;
  static constexpr unsigned kVectors = verbena::regs::msix::kWindow.instances;

  struct Ring {
    std::uint32_t bytes() const { return 1U << registers.control.log2_bytes; }
    std::uint64_t address() const {
      return std::uint64_t{registers.address_high.value} << 32 | registers.address_low.value;
    }

    // For the generated address decoder.
    void written(const verbena::regs::message_queue::Control& /*control*/) {
      position = host_position = 0;
    }
    void write(verbena::regs::message_queue::Doorbell doorbell) { host_position = doorbell.value; }

    verbena::regs::message_queue::Storage registers;
    std::uint32_t position = 0;
    std::uint32_t host_position = 0;
    std::vector<Message> waiting;
  };

  struct Vector {
    void written(const verbena::regs::msix::Control& /*control*/) {}

    verbena::regs::msix::Storage registers;
    bool is_pending = false;
  };

  // All that a function reset clears.
  struct State {
    verbena::regs::pci_config::Command command;
    verbena::regs::pci_config::Bar0Low bar_low;
    std::uint32_t bar_high = 0;
    verbena::regs::pci_config::MsixControl msix;
    verbena::regs::bar::Storage bar;
    std::array<Ring, kQueues> rings;
    std::array<Vector, kVectors> vectors;
    bool has_asked_for_driver = false;
  };

  void b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay);
  std::uint32_t read_config(std::uint64_t offset) const;
  void write_config(std::uint64_t offset, std::uint32_t word);
  bool read_bar(std::uint32_t offset, verbena::wire::Bytes data) const;
  bool write_bar(std::uint32_t offset, verbena::wire::ConstBytes data);

  bool transport(tlm::tlm_command command, verbena::AddressSpace space, std::uint64_t address,
                 verbena::wire::ConstBytes data, Purpose purpose);
  // By position, and so round the ring's end. A DMA that fails disables the queue.
  bool move(tlm::tlm_command command, Ring& ring, std::uint32_t position,
            verbena::wire::ConstBytes data);
  void deliver(Ring& ring);

  Core& core_;
  verbena::regs::bar::Features features_;
  verbena::Guid guid_;
  State state_{};
  sc_core::sc_time dma_time_;
  sc_core::sc_event written_;
};
