#pragma once

#include <array>
#include <cstdint>

#include "verbena/rtl_models/cpu/riscv/access.hpp"

namespace verbena::riscv {

// The debug specification's trigger module (Sdtrig), with which firmware sets breakpoints and
// watchpoints for itself. It has four address-match triggers of type 2 (mcontrol), which raise a
// breakpoint exception before the access. GDB's own breakpoints do not use them.
class Triggers {
 public:
  static constexpr std::uint32_t kInfo = 1U << 2;  // tinfo: the types that there are

  std::uint32_t selected() const { return selected_; }
  void select(std::uint32_t number) { selected_ = number < kCount ? number : selected_; }
  // tdata1 and tdata2 of the selected trigger.
  std::uint32_t control() const;
  void set_control(std::uint32_t value);
  std::uint32_t address() const { return triggers_[selected_].address; }
  void set_address(std::uint32_t value) { triggers_[selected_].address = value; }

  bool any_is_armed_for(Privilege privilege) const;
  bool fires_on(const MemoryAccess& access, Privilege privilege) const;

 private:
  static constexpr unsigned kCount = 4;

  struct Trigger {
    std::uint32_t control = 0;  // without the type
    std::uint32_t address = 0;

    bool is_armed_for(Privilege privilege) const;
    bool matches(const MemoryAccess& access, Privilege privilege) const;
  };

  std::array<Trigger, kCount> triggers_{};
  std::uint32_t selected_ = 0;
};

}  // namespace verbena::riscv
