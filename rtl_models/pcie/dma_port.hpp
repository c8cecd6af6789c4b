#pragma once

#include "verbena/firmware/regs/entries.hpp"
#include "verbena/rtl_models/pcie/dma_extension.hpp"
#include "verbena/rtl_models/pcie/sockets.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::pcie {

// Where the parts of a function report a driver's mistakes.
class ErrorSink {
 public:
  virtual void report(entries::Error error, std::uint32_t number, std::uint64_t detail) = 0;

 protected:
  ~ErrorSink() = default;
};

// Moves the bytes of a function's DMA, at once. Their time is booked on the HostBus.
class DmaPort {
 public:
  using Purpose = HostMemory::Purpose;

  DmaPort(const sim::Calendar& calendar, DmaSocket& socket, ErrorSink& errors);
  ~DmaPort();
  DmaPort(const DmaPort&) = delete;
  DmaPort& operator=(const DmaPort&) = delete;

  bool is_bus_master() const { return is_bus_master_; }
  void set_bus_master(bool enabled) { is_bus_master_ = enabled; }

  // False if the function is no bus master, or if the IOMMU refuses, which is reported.
  bool read(AddressSpace space, std::uint64_t address, wire::Bytes data);
  bool write(AddressSpace space, std::uint64_t address, wire::ConstBytes data,
             Purpose purpose = Purpose::kOther);
  // Sends a PME, which needs no bus master.
  void ask_for_driver();

 private:
  bool move(tlm::tlm_command command, AddressSpace space, std::uint64_t address,
            wire::ConstBytes data, Purpose purpose);

  const sim::Calendar& calendar_;
  DmaSocket& socket_;
  ErrorSink& errors_;
  bool is_bus_master_ = false;
  DmaExtension extension_;
  tlm::tlm_generic_payload access_;  // kept, as making one allocates
};

}  // namespace verbena::pcie
