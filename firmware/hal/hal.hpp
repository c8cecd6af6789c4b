#pragma once

#include <cstdint>

#include "verbena/firmware/hal/assert.hpp"
#include "verbena/firmware/regs/register.hpp"
#include "verbena/firmware/wire/field.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::hal {

// All that firmware has of its chip.
class Hal {
 public:
  virtual std::uint32_t read_word(std::uint32_t address) = 0;
  virtual void write_word(std::uint32_t address, std::uint32_t word) = 0;
  // For memories.
  virtual void read_bytes(std::uint32_t address, wire::Bytes data) = 0;
  virtual void write_bytes(std::uint32_t address, wire::ConstBytes data) = 0;

  virtual Picoseconds now() = 0;
  // There is one timer: this replaces its earlier setting. kNever stops it.
  virtual void set_timer(Picoseconds time) = 0;
  // The watchdog bites when firmware has been busy for 10 ms without this.
  virtual void feed_watchdog() = 0;

  virtual void log(const char* text, std::uint32_t value) = 0;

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
  ~Hal() = default;

 private:
  template <class Register>
  static std::uint32_t address_of(PortNumber port, unsigned index) {
    return Register::kPlace.address(raw(port)) +
           index * std::uint32_t{sizeof(typename Register::Word)};
  }
};

// All that a chip has of its firmware. Each call runs to completion before the next.
class Firmware {
 public:
  virtual void boot() = 0;
  // Called while the interrupt line is high.
  virtual void interrupt() = 0;
  virtual void timer_expired() {}

 protected:
  ~Firmware() = default;
};

}  // namespace verbena::hal
