#include "verbena/firmware/riscv/core_hal.hpp"

#include <algorithm>

#include "verbena/firmware/regs/cpu.hpp"

namespace verbena::hal {
namespace {

using AliasedWord [[gnu::may_alias]] = std::uint32_t;

[[gnu::always_inline]] inline volatile std::uint32_t& bus(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

bool whole_words(std::uint32_t address, wire::ConstBytes data) {
  return (address | reinterpret_cast<std::uintptr_t>(data.data()) | data.size()) % 4 == 0;
}

}  // namespace

constinit CoreHal core_hal;

std::uint32_t CoreHal::read_word(std::uint32_t address) {
  return bus(address);
}

void CoreHal::write_word(std::uint32_t address, std::uint32_t word) {
  bus(address) = word;
}

void CoreHal::read_bytes(std::uint32_t address, wire::Bytes data) {
  if (whole_words(address, data)) {
    auto* words = reinterpret_cast<AliasedWord*>(data.data());
#pragma GCC unroll 4
    for (std::size_t i = 0; i < data.size() / 4; ++i) {
      words[i] = bus(address + 4 * i);
    }
    return;
  }
  for (std::size_t i = 0; i < data.size();) {
    const std::uint32_t word = bus(address & ~3U);
    do {
      data[i++] = static_cast<std::uint8_t>(word >> (address % 4 * 8));
    } while (++address % 4 != 0 && i < data.size());
  }
}

void CoreHal::write_bytes(std::uint32_t address, wire::ConstBytes data) {
  if (whole_words(address, data)) {
    const auto* words = reinterpret_cast<const AliasedWord*>(data.data());
#pragma GCC unroll 4
    for (std::size_t i = 0; i < data.size() / 4; ++i) {
      bus(address + 4 * i) = words[i];
    }
    return;
  }
  for (std::size_t i = 0; i < data.size();) {
    // The bus has no byte enables, so a part of a word is read, changed and written back.
    volatile std::uint32_t& target = bus(address & ~3U);
    std::uint32_t word = address % 4 != 0 || data.size() - i < 4 ? target : 0;
    do {
      const unsigned shift = address % 4 * 8;
      word = (word & ~(0xFFU << shift)) | std::uint32_t{data[i++]} << shift;
    } while (++address % 4 != 0 && i < data.size());
    target = word;
  }
}

Picoseconds CoreHal::now() {
  return {static_cast<std::int64_t>(read<regs::cpu::Time>().value)};
}

void CoreHal::set_alarm(Picoseconds time) {
  const auto count = static_cast<std::uint64_t>(std::max(time, Picoseconds{}).count);
  write(regs::cpu::AlarmLow{static_cast<std::uint32_t>(count)});
  write(regs::cpu::AlarmHigh{static_cast<std::uint32_t>(count >> 32)});
}

void CoreHal::feed_watchdog() {
  write(regs::cpu::WatchdogFeed{});
}

void CoreHal::log(const char* text, std::uint32_t value) {
  write(regs::cpu::Argument{value});
  write(regs::cpu::Log{static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(text))});
}

void CoreHal::fail_bad_index(std::uint32_t array, unsigned index) {
  write(regs::cpu::Argument{index});
  write(regs::cpu::BadIndex{array});
  __builtin_trap();
}

}  // namespace verbena::hal
