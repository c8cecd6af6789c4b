#pragma once

#include <cstdint>
#include <string_view>

#include "verbena/firmware/wire/units.hpp"

namespace verbena::cpu {

// One access to the chip's registers.
struct Access {
  Picoseconds time;
  std::uint32_t address = 0;
  std::uint32_t word = 0;  // the first, if there are more
  std::uint16_t bytes = 0;
  bool write = false;
  bool answered = true;
};

// Why a core has work.
enum class Activity : std::uint8_t { kBoot, kInterrupt, kTimer };

// Watches a core, and changes nothing.
class Observer {
 public:
  // These alternate.
  virtual void began(Picoseconds /*time*/, Activity /*activity*/) {}
  virtual void ended(Picoseconds /*time*/) {}
  virtual void accessed(const Access& /*access*/) {}
  virtual void logged(Picoseconds time, std::string_view text, std::uint32_t value) = 0;
  virtual void uart_sent(Picoseconds /*time*/, char /*byte*/) {}

 protected:
  ~Observer() = default;
};

}  // namespace verbena::cpu
