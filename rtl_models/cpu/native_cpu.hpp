#pragma once

#include <functional>
#include <memory>

#include "verbena/firmware/hal/hal.hpp"
#include "verbena/rtl_models/cpu/cpu.hpp"

namespace verbena::cpu {

// Runs a chip's firmware as host code, and charges it a set time for each interrupt and access.
class NativeCpu final : public Cpu, private hal::Hal {
 public:
  static constexpr Picoseconds kInterruptCost = nanoseconds(200);
  static constexpr Picoseconds kAccessCost = nanoseconds(10);
  static constexpr Picoseconds kExtraWordCost = nanoseconds(2);
  static constexpr Picoseconds kWatchdogPeriod = nanoseconds(10'000'000);

  using Image = std::function<std::shared_ptr<hal::Firmware>(hal::Hal&)>;

  NativeCpu(const sc_core::sc_module_name& name, sim::Calendar& calendar, Image image);

  // A fresh firmware object takes the old one's place, and boots.
  void reset() override;
  void set_interrupt(bool high) override;

 private:
  std::uint32_t read_word(std::uint32_t address) override;
  void write_word(std::uint32_t address, std::uint32_t word) override;
  void read_bytes(std::uint32_t address, wire::Bytes data) override;
  void write_bytes(std::uint32_t address, wire::ConstBytes data) override;
  Picoseconds now() override;
  void set_timer(Picoseconds time) override;
  void feed_watchdog() override { watchdog_bite_ = local_time_ + kWatchdogPeriod; }
  void log(const char* text, std::uint32_t value) override;

  void transfer(tlm::tlm_command command, std::uint32_t address, wire::Bytes data);
  void spend(Picoseconds time);
  void run_handler();
  void call_firmware(Activity activity);
  void schedule();

  Image image_;
  std::shared_ptr<hal::Firmware> firmware_;  // null until it boots
  Picoseconds local_time_;  // a handler runs ahead of the calendar, and keeps the core busy so long
  Picoseconds timer_ = kNever;
  Picoseconds watchdog_bite_;
  unsigned clock_reads_ = 0;  // by this handler
  bool interrupt_high_ = false;
  bool busy_ = true;  // a handler is running or scheduled, or has crashed
};

}  // namespace verbena::cpu
