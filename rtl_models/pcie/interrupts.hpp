#pragma once

#include <array>

#include "verbena/firmware/regs/msix.hpp"
#include "verbena/firmware/regs/msix_pending.hpp"
#include "verbena/rtl_models/pcie/config_space.hpp"
#include "verbena/rtl_models/pcie/dma_port.hpp"

namespace verbena::pcie {

// MSI-X: the table of vectors, and their pending bits.
class Interrupts {
 public:
  Interrupts(const ConfigSpace& config, DmaPort& dma) : config_(config), dma_(dma) {}

  // Writes the vector's message at once, or when it is unmasked.
  void raise(std::uint8_t vector);
  // Call it after a change to the configuration space.
  void send_pending();
  void reset();

  // By the offset in BAR 0.
  bool read_registers(std::uint32_t offset, wire::Bytes data) const;
  bool write_registers(std::uint32_t offset, wire::ConstBytes data);
  void written(const regs::msix::Control& /*control*/) { send_pending(); }

 private:
  const ConfigSpace& config_;
  DmaPort& dma_;
  std::array<regs::msix::Storage, regs::msix::kWindow.instances> table_;
  regs::msix_pending::Storage pending_;
};

}  // namespace verbena::pcie
