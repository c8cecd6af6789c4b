#include "verbena/rtl_models/cpu/riscv/clint.hpp"

#include <bit>

namespace verbena::riscv {
namespace {

// For the generated decoder: mtime as it is at one instant.
struct MtimeWords {
  regs::clint::MtimeLow read(regs::clint::MtimeLow /*tag*/) const {
    return {static_cast<std::uint32_t>(ticks)};
  }
  regs::clint::MtimeHigh read(regs::clint::MtimeHigh /*tag*/) const {
    return {static_cast<std::uint32_t>(ticks >> 32)};
  }
  void write(regs::clint::MtimeLow low) { ticks = ticks >> 32 << 32 | low.value; }
  void write(regs::clint::MtimeHigh high) {
    ticks = std::uint64_t{high.value} << 32 | static_cast<std::uint32_t>(ticks);
  }

  std::uint64_t ticks;
};

}  // namespace

void Clint::reset(Picoseconds now) {
  registers_ = {};
  mtime_offset_ -= mtime(now);
}

Picoseconds Clint::timer_due(Picoseconds now) const {
  const std::uint64_t compare =
      std::uint64_t{registers_.mtimecmp_high.value} << 32 | registers_.mtimecmp_low.value;
  if (compare <= mtime(now)) {
    return {};
  }
  const std::uint64_t ticks_left = compare - mtime(now);
  return ticks_left < static_cast<std::uint64_t>((kNever - now).count / kTick.count)
             ? kTick * (now.count / kTick.count + static_cast<std::int64_t>(ticks_left))
             : kNever;
}

std::uint32_t Clint::load(std::uint32_t offset, Picoseconds now) const {
  regs::WordBytes bytes{};
  decode_read(registers_, MtimeWords{mtime(now)}, offset, bytes);
  return regs::get_word(bytes);
}

void Clint::store(std::uint32_t offset, std::uint32_t word, Picoseconds now) {
  MtimeWords time{mtime(now)};
  decode_write(registers_, time, offset, std::bit_cast<regs::WordBytes>(word));
  mtime_offset_ += time.ticks - mtime(now);
}

}  // namespace verbena::riscv
