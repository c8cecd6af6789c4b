// What the compiler expects of a C and C++ library, even in freestanding code.

#include <cstddef>
#include <cstdint>

#include "verbena/firmware/hal/assert.hpp"
#include "verbena/firmware/regs/chip.h"
#include "verbena/firmware/riscv/system.h"

// Or GCC would turn each loop below into a call of the function that holds it.
#ifndef __clang__
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#endif

namespace {

using Word [[gnu::may_alias]] = std::uint32_t;

bool aligned(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer) % sizeof(Word) == 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

void* memcpy(void* to, const void* from, std::size_t size) {
  auto* out = static_cast<std::uint8_t*>(to);
  const auto* in = static_cast<const std::uint8_t*>(from);
  if (aligned(out) && aligned(in)) {
    for (; size >= 4; size -= 4, out += 4, in += 4) {
      *reinterpret_cast<Word*>(out) = *reinterpret_cast<const Word*>(in);
    }
  }
  for (; size > 0; --size) {
    *out++ = *in++;
  }
  return to;
}

void* memmove(void* to, const void* from, std::size_t size) {
  if (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from) >= size) {
    return memcpy(to, from, size);  // ours copies upwards
  }
  while (size-- > 0) {
    static_cast<std::uint8_t*>(to)[size] = static_cast<const std::uint8_t*>(from)[size];
  }
  return to;
}

void* memset(void* to, int value, std::size_t size) {
  auto* out = static_cast<std::uint8_t*>(to);
  const auto byte = static_cast<std::uint8_t>(value);
  if (aligned(out)) {
    for (; size >= 4; size -= 4, out += 4) {
      *reinterpret_cast<Word*>(out) = byte * 0x0101'0101U;
    }
  }
  for (; size > 0; --size) {
    *out++ = byte;
  }
  return to;
}

int memcmp(const void* left, const void* right, std::size_t size) {
  const auto* a = static_cast<const std::uint8_t*>(left);
  const auto* b = static_cast<const std::uint8_t*>(right);
  for (std::size_t i = 0; i < size; ++i) {
    if (a[i] != b[i]) {
      return a[i] - b[i];
    }
  }
  return 0;
}

std::size_t strlen(const char* text) {
  std::size_t size = 0;
  while (text[size] != 0) {
    ++size;
  }
  return size;
}

void verbena_exit(int code) {
  constexpr std::uint32_t kPass = 0x5555;
  constexpr std::uint32_t kFail = 0x3333;
  verbena_write(VERBENA_FINISHER_COMMAND,
                code == 0 ? kPass : static_cast<std::uint32_t>(code) << 16 | kFail);
  __builtin_trap();
}

void __cxa_pure_virtual() {
  VERBENA_FAIL("no pure virtual function is called");
}

// Firmware never exits, so nothing static is ever destroyed.
void* __dso_handle = nullptr;
int __cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) {
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)

// Every virtual destructor names these. There is no operator new, so using the heap fails the link.
void operator delete(void* /*object*/) noexcept {
  VERBENA_FAIL("nothing is deleted");
}
void operator delete(void* /*object*/, std::size_t /*size*/) noexcept {
  VERBENA_FAIL("nothing is deleted");
}
