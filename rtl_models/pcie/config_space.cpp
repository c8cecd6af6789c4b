#include "verbena/rtl_models/pcie/config_space.hpp"

#include <bit>
#include <utility>

namespace verbena::pcie {
namespace {

// The bits of the address that Bar0Low cannot hold.
constexpr std::uint32_t kBarBytes = regs::pci_config::Bar0Low{.kind = 0, .address = 1}.encode();

std::uint8_t size_code(std::uint32_t bytes) {
  return static_cast<std::uint8_t>(std::countr_zero(bytes / 128));
}

}  // namespace

ConfigSpace::ConfigSpace(const pci::BusSettings& bus, bool is_switch) : bus_(bus) {
  constexpr std::uint16_t kSwitchDevice = 2;
  if (is_switch) {
    registers_.id.device = kSwitchDevice;
  }
}

std::uint32_t ConfigSpace::read_word(std::uint32_t offset) const {
  regs::WordBytes bytes{};
  decode_read(registers_, *this, offset, bytes);
  return regs::get_word(bytes);
}

bool ConfigSpace::write_word(std::uint32_t offset, std::uint32_t word) {
  decode_write(registers_, *this, offset, std::bit_cast<regs::WordBytes>(word));
  return std::exchange(wants_reset_, false);
}

void ConfigSpace::reset() {
  registers_.bar0_high = {};
  command_ = {};
  bar_low_ = {};
  msix_ = {};
}

std::optional<std::uint32_t> ConfigSpace::offset_in_bar(std::uint64_t address) const {
  const std::uint64_t base =
      std::uint64_t{registers_.bar0_high.value} << 32 | std::uint64_t{bar_low_.address} * kBarBytes;
  if (!command_.memory || address - base >= kBarBytes) {
    return std::nullopt;
  }
  return static_cast<std::uint32_t>(address - base);
}

regs::pci_config::DeviceControl ConfigSpace::read(regs::pci_config::DeviceControl /*tag*/) const {
  return {size_code(bus_.max_payload), size_code(bus_.max_read_request)};
}

regs::pci_config::LinkStatus ConfigSpace::read(regs::pci_config::LinkStatus /*tag*/) const {
  return {bus_.generation, bus_.generation != 0 ? bus_.lanes : std::uint8_t{0}};
}

}  // namespace verbena::pcie
