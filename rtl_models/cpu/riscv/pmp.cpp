#include "verbena/rtl_models/cpu/riscv/pmp.hpp"

#include <algorithm>
#include <bit>

namespace verbena::riscv {
namespace {

constexpr std::uint8_t kPmpRead = 1;
constexpr std::uint8_t kPmpWrite = 2;
constexpr std::uint8_t kPmpExecute = 4;
constexpr std::uint8_t kPmpReserved = 0x60;
constexpr std::uint8_t kPmpLocked = 0x80;

enum class AddressMatching : std::uint8_t { kOff, kTopOfRange, kFourBytes, kPowerOfTwo };

constexpr AddressMatching matching_of(std::uint8_t config) {
  return static_cast<AddressMatching>(config >> 3 & 3);
}

constexpr bool is_locked(std::uint8_t config) {
  return (config & kPmpLocked) != 0;
}

}  // namespace

std::uint32_t Pmp::read_config(unsigned number) const {
  return std::bit_cast<std::array<std::uint32_t, kEntries / 4>>(configs_)[number];
}

void Pmp::write_config(unsigned number, std::uint32_t value) {
  for (unsigned entry = 4 * number; entry < 4 * number + 4; ++entry, value >>= 8) {
    // Write permission without read permission is reserved.
    const unsigned cleared = (value & kPmpRead) != 0 ? kPmpReserved : kPmpReserved | kPmpWrite;
    if (!is_locked(configs_[entry])) {
      configs_[entry] = static_cast<std::uint8_t>(value & ~cleared);
    }
  }
  update_regions();
}

void Pmp::write_address(unsigned entry, std::uint32_t value) {
  const bool is_base_of_locked_range =
      entry + 1 < kEntries && is_locked(configs_[entry + 1]) &&
      matching_of(configs_[entry + 1]) == AddressMatching::kTopOfRange;
  if (!is_locked(configs_[entry]) && !is_base_of_locked_range) {
    addresses_[entry] = value;
    update_regions();
  }
}

Pmp::Region Pmp::region_of(unsigned entry) const {
  const std::uint64_t address = std::uint64_t{addresses_[entry]} * 4;
  switch (matching_of(configs_[entry])) {
    case AddressMatching::kTopOfRange:
      return {entry == 0 ? 0 : std::uint64_t{addresses_[entry - 1]} * 4, address};
    case AddressMatching::kFourBytes:
      return {address, address + 4};
    case AddressMatching::kPowerOfTwo: {
      const std::uint64_t size = std::uint64_t{8} << std::countr_one(addresses_[entry]);
      return {address & ~(size - 1), (address & ~(size - 1)) + size};
    }
    case AddressMatching::kOff:
      break;
  }
  return {};
}

void Pmp::update_regions() {
  active_entries_ = 0;
  for (unsigned entry = 0; entry < kEntries; ++entry) {
    const Region region = region_of(entry);
    regions_[entry] = region.begin < region.end ? region : Region{};
    active_entries_ = region.begin < region.end ? entry + 1 : active_entries_;
  }
}

bool Pmp::can_refuse(Privilege privilege) const {
  return !allows({{0, UINT32_MAX}, true, true, true}, privilege);
}

// The first entry that has any of the bytes decides, and it must have them all.
bool Pmp::allows(const MemoryAccess& access, Privilege privilege) const {
  const std::uint64_t begin = access.bytes.begin;
  const std::uint64_t end = begin + access.bytes.size;
  const unsigned needed = (access.reads ? kPmpRead : 0) | (access.writes ? kPmpWrite : 0) |
                          (access.executes ? kPmpExecute : 0);
  for (unsigned entry = 0; entry < active_entries_; ++entry) {
    const Region& region = regions_[entry];
    if (begin < region.end && end > region.begin) {
      const bool is_exempt = privilege == Privilege::kMachine && !is_locked(configs_[entry]);
      return begin >= region.begin && end <= region.end &&
             (is_exempt || (configs_[entry] & needed) == needed);
    }
  }
  return privilege == Privilege::kMachine;
}

}  // namespace verbena::riscv
