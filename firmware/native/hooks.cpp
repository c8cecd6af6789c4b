// What C code and the compiler's instrumentation call in a native image.

#include "verbena/firmware/hal/image.hpp"
#include "verbena/firmware/regs/chip.h"

using verbena::hal::native_hooks;

extern "C" {

std::uint32_t verbena_read(std::uint32_t address) {
  return native_hooks.hal->read_word(address);
}

void verbena_write(std::uint32_t address, std::uint32_t word) {
  native_hooks.hal->write_word(address, word);
}

std::uint8_t verbena_read8(std::uint32_t address) {
  std::uint8_t byte = 0;
  native_hooks.hal->read_bytes(address, {&byte, 1});
  return byte;
}

void verbena_write8(std::uint32_t address, std::uint8_t byte) {
  native_hooks.hal->write_bytes(address, {&byte, 1});
}

void verbena_log(const char* text, std::uint32_t value) {
  native_hooks.hal->log(text, value);
}

void verbena_bad_index(std::uint32_t array, std::uint32_t index) {
  native_hooks.hal->fail_bad_index(array, index);
}

// -fsanitize-coverage=trace-pc puts a call of this at the start of each basic block.
// NOLINTNEXTLINE(readability-identifier-naming)
void __sanitizer_cov_trace_pc() {
  if (verbena::hal::BlockCounter* const counter = native_hooks.block_counter) {
    counter->count(__builtin_return_address(0));
  }
}
}
