#pragma once

#include <cstdint>

#include "verbena/firmware/regs/clint.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::riscv {

// The core-local interruptor of one hart: its software interrupt, mtime and mtimecmp.
class Clint {
 public:
  static constexpr Picoseconds kTick = nanoseconds(100);

  void reset(Picoseconds now);
  std::uint64_t mtime(Picoseconds now) const { return now.count / kTick.count + mtime_offset_; }
  bool has_software_interrupt() const { return registers_.msip.pending; }
  // From when on the timer interrupt is pending; kNever if not within any run.
  Picoseconds timer_due(Picoseconds now) const;

  // These take whole words. Those of absent harts read as 0 and ignore writes.
  std::uint32_t load(std::uint32_t offset, Picoseconds now) const;
  void store(std::uint32_t offset, std::uint32_t word, Picoseconds now);

 private:
  regs::clint::Storage registers_;
  std::uint64_t mtime_offset_ = 0;
};

}  // namespace verbena::riscv
