#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "verbena/firmware/hal/hal.hpp"
#include "verbena/rtl_models/cpu/cpu.hpp"

namespace verbena::cpu {

class Fiber;
class NativeCoverage;
struct NativeFault;

// Firmware from a user's shared object. Its handlers run on a fiber, since one that polls never
// returns and must be suspended for the rest of the fabric to run.
class UserFirmware : public hal::Firmware {
 public:
  // Puts this chip's static variables in place, after another chip has run the same image.
  virtual void swap_in() = 0;
  // After swap_in(). Null counts nothing.
  virtual void set_coverage(NativeCoverage* coverage) = 0;

 protected:
  ~UserFirmware() = default;
};

// Runs a chip's firmware as host code, and charges it a set time for each interrupt and access.
class NativeCpu final : public Cpu, private hal::Hal {
 public:
  static constexpr Picoseconds kInterruptCost = nanoseconds(200);
  static constexpr Picoseconds kAccessCost = nanoseconds(10);
  static constexpr Picoseconds kExtraWordCost = nanoseconds(2);

  // A handler that has fed the watchdog runs at most this far ahead of the calendar.
  static constexpr Picoseconds kQuantum = microseconds(1);

  struct Image {
    std::function<std::shared_ptr<hal::Firmware>(hal::Hal&)> make;
    bool makes_user_firmware = false;  // firmware is built without RTTI, so a cast cannot tell
    std::filesystem::path file;        // of a user's firmware
    std::uintptr_t load_address = 0;
  };

  NativeCpu(const sc_core::sc_module_name& name, sim::Calendar& calendar, Image image);
  ~NativeCpu() override;

  // A fresh firmware object takes the old one's place, and boots.
  void reset() override;
  void set_interrupt(bool high) override;
  // Before it boots.
  void replace_image(Image image) { image_ = std::move(image); }
  void start_coverage() override;
  LineCoverage coverage() const override;

 private:
  std::uint32_t read_word(std::uint32_t address) override;
  void write_word(std::uint32_t address, std::uint32_t word) override;
  void read_bytes(std::uint32_t address, wire::Bytes data) override;
  void write_bytes(std::uint32_t address, wire::ConstBytes data) override;
  Picoseconds now() override;
  void set_alarm(Picoseconds time) override;
  [[noreturn]] void fail_bad_index(std::uint32_t array, unsigned index) override;
  void feed_watchdog() override;
  void log(const char* text, std::uint32_t value) override;

  void transfer(tlm::tlm_command command, std::uint32_t address, wire::Bytes data);
  void wait_for_bus(Picoseconds time) override { local_time_ += time; }
  void spend(Picoseconds time);
  void limit_long_handler();
  void run_handler();
  void call_firmware(Activity activity);
  void resume_handler(std::uint32_t resets);
  void handler_ended();
  void end_of_fault();
  void schedule();

  Image image_;
  std::unique_ptr<NativeCoverage> coverage_;
  std::shared_ptr<hal::Firmware> firmware_;  // null until it boots
  UserFirmware* user_firmware_ = nullptr;    // the same object, if it is a user's
  std::unique_ptr<Fiber> fiber_;             // while a handler of the user's runs or is suspended
  const NativeFault* fault_ = nullptr;       // that ended the last handler
  std::uint32_t resets_ = 0;
  bool has_fed_watchdog_ = false;  // in this handler
  Picoseconds local_time_;  // a handler runs ahead of the calendar, and keeps the core busy so long
  Picoseconds alarm_ = kNever;
  Picoseconds watchdog_bite_;
  unsigned clock_reads_ = 0;  // by this handler
  bool interrupt_high_ = false;
  bool busy_ = true;  // a handler is running or scheduled, or has crashed
};

}  // namespace verbena::cpu
