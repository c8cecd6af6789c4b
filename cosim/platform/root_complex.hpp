#pragma once

#include <list>
#include <unordered_map>

#include "verbena/host/driver/pci/pci_slot.hpp"
#include "verbena/rtl_models/pcie/host_bus.hpp"
#include "verbena/rtl_models/pcie/sockets.hpp"

namespace verbena::platform {

// Sees all that crosses one host's PCIe link, at the time at which it takes effect.
class BusObserver {
 public:
  virtual void register_accessed(Picoseconds time, bool is_write, std::uint64_t address,
                                 std::uint32_t value) = 0;
  virtual void dma_done(Picoseconds time, const driver::DmaAccess& access, bool refused) = 0;
  virtual void interrupted(Picoseconds time, std::uint32_t vector) = 0;

 protected:
  ~BusObserver() = default;
};

// A host's end of the PCIe link. It carries the driver's register accesses to the function's target
// socket, and serves the function's DMA through the IOMMU, which turns some writes into interrupts.
class RootComplex final : public driver::PciSlot, private pcie::BlockingEnd {
 public:
  using FunctionTarget = tlm::tlm_base_target_socket_b<32>;
  using FunctionInitiator = tlm::tlm_base_initiator_socket_b<32>;

  RootComplex(sim::Calendar& calendar, pcie::HostBus& bus);
  ~RootComplex() override;

  // While SystemC elaborates, one of these. Our chip has booked its DMA on the bus ahead of time.
  // For a user's module the root complex books it, and adds the time to each transaction's delay.
  void connect_chip(FunctionTarget& registers, FunctionInitiator& dma);
  void connect_module(FunctionTarget& registers, FunctionInitiator& dma);
  bool is_connected() const { return function_ != nullptr; }

  // Called when a function without a driver asks for one.
  void set_driver_loader(std::function<void()> loader) { load_driver_ = std::move(loader); }
  void set_observer(BusObserver& observer) { observer_ = &observer; }
  void power_cycled();

  void set_owner(Owner& owner) override { owner_ = &owner; }
  void write(std::uint64_t address, std::uint32_t value) override;
  void read(std::uint64_t address, std::function<void(std::uint32_t)> then) override;
  void map(AddressSpace space, std::shared_ptr<HostMemory> memory) override;
  void unmap(AddressSpace space) override { spaces_.erase(space); }
  void reset_function(std::shared_ptr<HostMemory> memory) override;

 private:
  class ModuleThread;

  struct RegisterAccess {
    Picoseconds due;  // at the function or, once it is answered, at the host
    std::uint64_t address = 0;
    std::uint32_t value = 0;
    bool is_write = false;
    std::function<void(std::uint32_t)> then;  // of a write, it is called as that arrives
  };

  void post(RegisterAccess access);
  bool has_due_access() const;
  void accesses_arrive();
  // From the calendar or, for a user's module, from a thread in which its b_transport may wait.
  void perform_access();
  void answer_arrives();

  void b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) override;
  bool move_bytes(tlm::tlm_generic_payload& access, Picoseconds time);
  void interrupt_arrives(std::uint32_t vector);
  void wake_arrives();

  sim::Calendar& calendar_;
  pcie::HostBus& bus_;
  FunctionTarget* function_ = nullptr;
  std::unique_ptr<ModuleThread> module_thread_;
  Owner* owner_ = nullptr;
  BusObserver* observer_ = nullptr;
  std::function<void()> load_driver_;
  std::list<RegisterAccess> to_function_;
  std::list<RegisterAccess> to_host_;
  std::unique_ptr<tlm::tlm_generic_payload> payload_;  // made on first use, and kept
  std::unordered_map<AddressSpace, std::shared_ptr<HostMemory>> spaces_;
  unsigned resets_under_way_ = 0;
};

}  // namespace verbena::platform
