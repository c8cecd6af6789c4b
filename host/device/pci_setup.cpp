#include "verbena/host/device/pci_setup.hpp"

#include <linux/pci_regs.h>

#include <cerrno>
#include <string>

#include "verbena/firmware/wire/pci.hpp"

namespace verbena::device {
namespace {

constexpr std::uint32_t kWordBytes = 4;
// A 16-bit register that follows another is the upper half of their word.
constexpr unsigned kUpperHalf = 16;

std::uint32_t config_address(std::uint32_t offset) {
  if (offset >= pci::kConfigBytes || offset % kWordBytes != 0) {
    throw Refusal(EINVAL,
                  "the configuration space has no word at offset " + std::to_string(offset));
  }
  return offset;
}

}  // namespace

PciSetup::PciSetup(LentFunction& function) : function_(function) {
  function.borrow();
  if (read_config(PCI_VENDOR_ID) == pci::kNoAnswer) {
    throw Refusal(ENODEV, "no PCIe function answers on this host");
  }
  size_bar();
  find_capabilities();
  if (msix_ != 0) {
    find_vectors();
  }
  enable();
}

void PciSetup::size_bar() {
  constexpr std::uint64_t kAddressBelow4GiB = 0x8000'0000;
  const auto bits_that_stick = [this](std::uint32_t offset) -> std::uint64_t {
    function_.write_register(offset, UINT32_MAX);
    return read_config(offset);
  };
  const std::uint64_t low = bits_that_stick(PCI_BASE_ADDRESS_0);
  const bool is_wide = (low & PCI_BASE_ADDRESS_MEM_TYPE_MASK) == PCI_BASE_ADDRESS_MEM_TYPE_64;
  const std::uint64_t mask =
      (is_wide ? bits_that_stick(PCI_BASE_ADDRESS_1) << 32 : 0) | (low & PCI_BASE_ADDRESS_MEM_MASK);
  bar_bytes_ = mask & -mask;
  bar_address_ = is_wide ? pci::kBarAddress : kAddressBelow4GiB;
  if ((low & PCI_BASE_ADDRESS_SPACE_IO) != 0 || bar_bytes_ == 0 || bar_bytes_ > bar_address_) {
    throw Refusal(ENODEV, "the function's BAR 0 is not memory space of at most 64 GiB");
  }
}

void PciSetup::find_capabilities() {
  constexpr unsigned kMostCapabilities = 48;  // that fit, so a list that loops still ends
  constexpr std::uint32_t kPointerMask = 0xFC;
  if ((read_config(PCI_COMMAND) >> kUpperHalf & PCI_STATUS_CAP_LIST) == 0) {
    return;
  }
  std::uint32_t offset = read_config(PCI_CAPABILITY_LIST) & kPointerMask;
  for (unsigned seen = 0; offset >= PCI_STD_HEADER_SIZEOF && seen < kMostCapabilities; ++seen) {
    const std::uint32_t header = read_config(offset);
    if (const auto id = static_cast<std::uint8_t>(header); id == PCI_CAP_ID_EXP) {
      express_ = offset;
    } else if (id == PCI_CAP_ID_MSIX) {
      msix_ = offset;
    }
    offset = header >> 8 & kPointerMask;
  }
}

void PciSetup::find_vectors() {
  const unsigned count = (read_config(msix_) >> kUpperHalf & PCI_MSIX_FLAGS_QSIZE) + 1;
  msix_table_ = read_config(msix_ + PCI_MSIX_TABLE);
  if ((msix_table_ & PCI_MSIX_TABLE_BIR) != 0 ||
      msix_table_ + std::uint64_t{count} * PCI_MSIX_ENTRY_SIZE > bar_bytes_) {
    throw Refusal(ENODEV, "the function's MSI-X table does not lie in BAR 0");
  }
  function_.add_vectors(count);
}

void PciSetup::enable() {
  function_.write_register(PCI_BASE_ADDRESS_0, static_cast<std::uint32_t>(bar_address_));
  if (bar_address_ > UINT32_MAX) {
    function_.write_register(PCI_BASE_ADDRESS_1, static_cast<std::uint32_t>(bar_address_ >> 32));
  }
  function_.write_register(PCI_COMMAND, PCI_COMMAND_MEMORY);
  for (std::uint32_t vector = 0; vector < function_.interrupt_descriptors().size(); ++vector) {
    const std::uint32_t entry = msix_table_ + vector * PCI_MSIX_ENTRY_SIZE;
    write_bar(entry + PCI_MSIX_ENTRY_LOWER_ADDR, pci::kInterruptAddress);
    write_bar(entry + PCI_MSIX_ENTRY_UPPER_ADDR, 0);
    write_bar(entry + PCI_MSIX_ENTRY_DATA, vector);
    write_bar(entry + PCI_MSIX_ENTRY_VECTOR_CTRL, 0);
  }
  if (msix_ != 0) {
    function_.write_register(msix_, std::uint32_t{PCI_MSIX_FLAGS_ENABLE} << kUpperHalf);
  }
}

void PciSetup::reset() {
  function_.post_reset();
  // Earlier interrupts cannot pass the answer to a read.
  read_config(PCI_VENDOR_ID);
  function_.clear_interrupts();
  enable();
  for (const auto& [offset, value] : written_) {
    function_.write_register(offset, value);
  }
}

std::uint32_t PciSetup::read_config(std::uint32_t offset) {
  return function_.read_register(config_address(offset));
}

// As under VFIO, a reset that the driver starts here is followed by the restoring of the state.
void PciSetup::write_config(std::uint32_t offset, std::uint32_t value) {
  if (express_ != 0 && offset == express_ + PCI_EXP_DEVCTL &&
      (value & PCI_EXP_DEVCTL_BCR_FLR) != 0) {
    return reset();
  }
  function_.write_register(config_address(offset), value);
  if (offset != PCI_BASE_ADDRESS_0 && offset != PCI_BASE_ADDRESS_1) {
    const std::lock_guard lock(mutex_);
    written_[offset] = value;
  }
}

std::uint32_t PciSetup::read_bar(std::uint32_t offset) {
  return function_.read_register(address_in_bar(offset));
}

void PciSetup::write_bar(std::uint32_t offset, std::uint32_t value) {
  function_.write_register(address_in_bar(offset), value);
}

std::uint64_t PciSetup::address_in_bar(std::uint32_t offset) const {
  if (offset > bar_bytes_ - kWordBytes) {
    throw Refusal(EINVAL, "BAR 0 has " + std::to_string(bar_bytes_) +
                              " bytes, and so no word at offset " + std::to_string(offset));
  }
  return bar_address_ + offset;
}

}  // namespace verbena::device
