#pragma once

#include <cstdint>

#include "verbena/firmware/hal/assert.hpp"
#include "verbena/firmware/hal/timer.hpp"
#include "verbena/firmware/regs/register.hpp"
#include "verbena/firmware/wire/field.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::hal {

// What a chip calls in its firmware. Each call runs to completion before the next.
class Firmware {
 public:
  virtual void boot() = 0;
  // Called while the interrupt line is high.
  virtual void interrupt() = 0;
  // Called at the time that Hal::set_timer() was last given.
  virtual void timer_expired() {}

 protected:
  ~Firmware() = default;
};

// All that firmware has of its chip.
class Hal : private Alarm {
 public:
  virtual std::uint32_t read_word(std::uint32_t address) = 0;
  virtual void write_word(std::uint32_t address, std::uint32_t word) = 0;
  // For memories.
  virtual void read_bytes(std::uint32_t address, wire::Bytes data) = 0;
  virtual void write_bytes(std::uint32_t address, wire::ConstBytes data) = 0;

  virtual Picoseconds now() = 0;
  // Has Firmware::timer_expired() called once, in place of any earlier setting. kNever cancels it.
  // Verbena's agents never use this; for more timers, make hal::Timers.
  void set_timer(Picoseconds time) { firmware_timer_.start(time); }
  TimerQueue& timers() { return timers_; }
  // Runs the earliest timer if it is due, and returns whether it was. The chip calls this between
  // handlers, so only firmware that polls in a loop needs to.
  bool run_due_timer() { return timers_.run_one(now()); }
  // The watchdog bites when firmware has been busy for 10 ms without this.
  virtual void feed_watchdog() = 0;

  virtual void log(const char* text, std::uint32_t value) = 0;
  // Ends the run. `array` is the address of the register array's first element.
  [[noreturn]] virtual void fail_bad_index(std::uint32_t array, unsigned index) = 0;

  // `index` picks an element of a register array.
  template <class Register>
    requires Register::kReadable
  Register read(PortNumber port = {}, unsigned index = 0) {
    using Word = typename Register::Word;
    const std::uint32_t address = address_of<Register>(port, index);
    Word word = read_word(address);
    if constexpr (sizeof(Word) == 8) {
      word |= Word{read_word(address + 4)} << 32;
    }
    return Register::decode(word);
  }

  template <class Register>
    requires Register::kWritable
  void write(const Register& value, PortNumber port = {}, unsigned index = 0) {
    write_word(address_of<Register>(port, index), value.encode());
  }

 protected:
  constexpr Hal() = default;
  ~Hal() = default;

  // Before `firmware` boots. Null, at a reset, also forgets all timers.
  void set_firmware(Firmware* firmware) {
    firmware_ = firmware;
    if (firmware == nullptr) {
      timers_.clear();
      firmware_timer_.stop();
    }
  }

 private:
  static void call_timer_expired(void* hal) { static_cast<Hal*>(hal)->firmware_->timer_expired(); }

  template <class Register>
  std::uint32_t address_of(PortNumber port, unsigned index) {
    if (index >= Register::kCount) [[unlikely]] {
      fail_bad_index(Register::kPlace.address(raw(port)), index);
    }
    return Register::kPlace.address(raw(port)) +
           index * std::uint32_t{sizeof(typename Register::Word)};
  }

  Firmware* firmware_ = nullptr;
  TimerQueue timers_{*this};
  Timer firmware_timer_{timers_, call_timer_expired, this};
};

}  // namespace verbena::hal
