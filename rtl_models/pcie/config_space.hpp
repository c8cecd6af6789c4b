#pragma once

#include <optional>

#include "verbena/firmware/regs/pci_config.hpp"
#include "verbena/firmware/wire/pci.hpp"

namespace verbena::pcie {

// A function's PCIe configuration space.
class ConfigSpace {
 public:
  ConfigSpace(const pci::BusSettings& bus, bool is_switch);

  std::uint32_t read_word(std::uint32_t offset) const;
  // True if the write asks for a function level reset.
  bool write_word(std::uint32_t offset, std::uint32_t word);
  void reset();

  // Where a memory access falls in BAR 0, if that is enabled.
  std::optional<std::uint32_t> offset_in_bar(std::uint64_t address) const;
  bool is_bus_master() const { return command_.bus_master; }
  const regs::pci_config::MsixControl& msix() const { return msix_; }

  // The block's handlers.
  regs::pci_config::Command read(regs::pci_config::Command /*tag*/) const { return command_; }
  void write(regs::pci_config::Command command) { command_ = {command.memory, command.bus_master}; }
  regs::pci_config::Bar0Low read(regs::pci_config::Bar0Low /*tag*/) const { return bar_low_; }
  void write(regs::pci_config::Bar0Low bar) { bar_low_.address = bar.address; }
  regs::pci_config::DeviceControl read(regs::pci_config::DeviceControl) const;
  void write(regs::pci_config::DeviceControl control) { wants_reset_ = control.function_reset; }
  regs::pci_config::LinkStatus read(regs::pci_config::LinkStatus) const;
  regs::pci_config::MsixControl read(regs::pci_config::MsixControl /*tag*/) const { return msix_; }
  void write(regs::pci_config::MsixControl control) {
    msix_ = {.mask_all = control.mask_all, .enable = control.enable};
  }

 private:
  const pci::BusSettings& bus_;
  regs::pci_config::Storage registers_;
  regs::pci_config::Command command_;
  regs::pci_config::Bar0Low bar_low_;
  regs::pci_config::MsixControl msix_;
  bool wants_reset_ = false;
};

}  // namespace verbena::pcie
