#pragma once

#include <cstdint>

// Ends the run with a firmware-crash finding unless the condition holds. It is never compiled out.
#define VERBENA_ASSERT(...)       \
  do {                            \
    if (!(__VA_ARGS__)) {         \
      VERBENA_FAIL(#__VA_ARGS__); \
    }                             \
  } while (false)

// VERBENA_FAIL(text) does so at once. The text says what should have been true.
#if defined(__riscv) && !defined(__linux__)

#include "verbena/firmware/regs/cpu.hpp"

// In place, so that the core stops in the function that failed.
#define VERBENA_FAIL(text)                                                                         \
  do {                                                                                             \
    *reinterpret_cast<volatile std::uint32_t*>(::verbena::regs::cpu::Argument::kPlace.address()) = \
        __LINE__;                                                                                  \
    *reinterpret_cast<const char* volatile*>(::verbena::regs::cpu::Fail::kPlace.address()) =       \
        (text);                                                                                    \
    __builtin_trap();                                                                              \
  } while (false)

#else

namespace verbena::hal {

using FailureHook = void (*)(const char* text);
// Set by what runs the firmware. It does not return.
inline FailureHook failure_hook = nullptr;

}  // namespace verbena::hal

#define VERBENA_FAIL(text)                         \
  do {                                             \
    if (::verbena::hal::failure_hook != nullptr) { \
      ::verbena::hal::failure_hook(text);          \
    }                                              \
    __builtin_trap();                              \
  } while (false)

#endif
