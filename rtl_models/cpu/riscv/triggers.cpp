#include "verbena/rtl_models/cpu/riscv/triggers.hpp"

#include <algorithm>

namespace verbena::riscv {
namespace {

// The fields of mcontrol.
constexpr std::uint32_t kOnLoad = 1U << 0;
constexpr std::uint32_t kOnStore = 1U << 1;
constexpr std::uint32_t kOnExecute = 1U << 2;
constexpr std::uint32_t kInUserMode = 1U << 3;
constexpr std::uint32_t kInMachineMode = 1U << 6;
constexpr unsigned kMatchShift = 7;
constexpr std::uint32_t kChain = 1U << 11;
constexpr unsigned kTypeShift = 28;
constexpr std::uint32_t kMcontrolType = 2;

enum class Match : std::uint8_t { kEqual, kPowerOfTwoRange, kAtLeast, kBelow };

}  // namespace

std::uint32_t Triggers::control() const {
  return kMcontrolType << kTypeShift | triggers_[selected_].control;
}

// A write that asks for what the trigger cannot do disarms it, which a read then shows.
void Triggers::set_control(std::uint32_t value) {
  const std::uint32_t supported = kOnLoad | kOnStore | kOnExecute | kInUserMode | kInMachineMode |
                                  3U << kMatchShift | (selected_ + 1 < kCount ? kChain : 0);
  constexpr std::uint32_t kOtherMatchActionSizeOrData = 0x000B'F600;
  const bool is_possible =
      value >> kTypeShift == kMcontrolType && (value & kOtherMatchActionSizeOrData) == 0;
  triggers_[selected_].control = is_possible ? value & supported : 0;
}

bool Triggers::Trigger::is_armed_for(Privilege privilege) const {
  return (control & (privilege == Privilege::kUser ? kInUserMode : kInMachineMode)) != 0 &&
         (control & (kOnLoad | kOnStore | kOnExecute)) != 0;
}

// A load or store matches with any of its bytes, and an instruction with its first.
bool Triggers::Trigger::matches(const MemoryAccess& access, Privilege privilege) const {
  const std::uint32_t kinds = (access.reads ? kOnLoad : 0) | (access.writes ? kOnStore : 0) |
                              (access.executes ? kOnExecute : 0);
  if (!is_armed_for(privilege) || (control & kinds) == 0) {
    return false;
  }
  const std::uint32_t first = access.bytes.begin;
  const std::uint32_t last = access.executes ? first : first + access.bytes.size - 1;
  switch (static_cast<Match>(control >> kMatchShift & 3)) {
    case Match::kEqual:
      return first <= address && address <= last;
    case Match::kPowerOfTwoRange: {
      const std::uint32_t ignored = address ^ (address + 1);
      return first <= (address | ignored) && last >= (address & ~ignored);
    }
    case Match::kAtLeast:
      return last >= address;
    case Match::kBelow:
      break;
  }
  return first < address;
}

bool Triggers::any_is_armed_for(Privilege privilege) const {
  return std::ranges::any_of(
      triggers_, [privilege](const Trigger& trigger) { return trigger.is_armed_for(privilege); });
}

// A chain fires only if all of its triggers match.
bool Triggers::fires_on(const MemoryAccess& access, Privilege privilege) const {
  bool chain_matches = true;
  for (const Trigger& trigger : triggers_) {
    chain_matches = chain_matches && trigger.matches(access, privilege);
    if ((trigger.control & kChain) == 0) {
      if (chain_matches) {
        return true;
      }
      chain_matches = true;
    }
  }
  return false;
}

}  // namespace verbena::riscv
