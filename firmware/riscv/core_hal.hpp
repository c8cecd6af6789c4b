#pragma once

#include "verbena/firmware/hal/hal.hpp"

namespace verbena::hal {

// The HAL on the RISC-V core.
class CoreHal final : public Hal {
 public:
  using Hal::set_firmware;

  std::uint32_t read_word(std::uint32_t address) override;
  void write_word(std::uint32_t address, std::uint32_t word) override;
  void read_bytes(std::uint32_t address, wire::Bytes data) override;
  void write_bytes(std::uint32_t address, wire::ConstBytes data) override;
  Picoseconds now() override;
  void feed_watchdog() override;
  void log(const char* text, std::uint32_t value) override;
  [[noreturn]] void fail_bad_index(std::uint32_t array, unsigned index) override;

 private:
  void set_alarm(Picoseconds time) override;
};

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): it is defined as constinit
extern CoreHal core_hal;

}  // namespace verbena::hal
