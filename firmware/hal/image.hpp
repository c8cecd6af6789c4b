#pragma once

#include <new>

#include "verbena/firmware/hal/hal.hpp"
#include "verbena/firmware/wire/ids.hpp"

// VERBENA_FIRMWARE(Class), once and outside any namespace, makes an image run that class. It is a
// hal::Firmware that is constructed from a hal::Hal&, and whose kChip is NodeType::kSwitch or
// NodeType::kAdapter.
namespace verbena::hal {

// What an image for the core defines.
extern "C" Firmware* verbena_make_firmware(Hal& hal);

#if defined(__riscv) && !defined(__linux__)

#define VERBENA_FIRMWARE(Class)                                                                \
  extern "C" ::verbena::hal::Firmware* verbena_make_firmware(::verbena::hal::Hal& hal) {       \
    asm(".globl __verbena_chip\n.set __verbena_chip, %0" ::"i"(::verbena::raw(Class::kChip))); \
    alignas(Class) static std::uint8_t storage[sizeof(Class)];                                 \
    return new (storage) Class(hal);                                                           \
  }

#else

// Counts how often each basic block of a native image runs.
class BlockCounter {
 public:
  // `address` follows the instrumentation's call at the start of the block.
  virtual void count(const void* address) = 0;

 protected:
  ~BlockCounter() = default;
};

// The simulator sets these for each chip, before it constructs the firmware.
struct NativeHooks {
  Hal* hal = nullptr;
  BlockCounter* block_counter = nullptr;
};
inline NativeHooks native_hooks;

// What a shared object defines, as `verbena_firmware`.
struct NativeImage {
  // Raise it when this, Hal, Firmware or the register map changes.
  static constexpr std::uint32_t kVersion = 2;

  std::uint32_t version;
  NodeType chip;
  std::size_t size;
  std::size_t alignment;
  Firmware* (*construct)(void* storage, Hal& hal);
  FailureHook* hook;
  NativeHooks* hooks;
};

#define VERBENA_FIRMWARE(Class)                                                                 \
  extern "C" [[gnu::visibility("default")]] const ::verbena::hal::NativeImage verbena_firmware{ \
      ::verbena::hal::NativeImage::kVersion,                                                    \
      Class::kChip,                                                                             \
      sizeof(Class),                                                                            \
      alignof(Class),                                                                           \
      [](void* storage, ::verbena::hal::Hal& hal) -> ::verbena::hal::Firmware* {                \
        return new (storage) Class(hal); /* NOLINT(bugprone-macro-parentheses) */               \
      },                                                                                        \
      &::verbena::hal::failure_hook,                                                            \
      &::verbena::hal::native_hooks};

#endif

}  // namespace verbena::hal
