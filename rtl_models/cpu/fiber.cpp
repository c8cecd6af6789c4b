#include "verbena/rtl_models/cpu/fiber.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

// AddressSanitizer must hear of each change of stack. Users preload it for a sanitized firmware
// image, so it may be there although this file was built without it.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* stack,
                                                  std::size_t bytes);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** old_stack,
                                                   std::size_t* old_bytes);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t bytes);
}
// NOLINTEND(readability-identifier-naming)

namespace verbena::cpu {

Fiber::Fiber()
    : mapping_(mmap(nullptr, kGuardBytes + kStackBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
  if (mapping_ == MAP_FAILED) {
    throw std::bad_alloc();
  }
  mprotect(mapping_, kGuardBytes, PROT_NONE);
  madvise(mapping_, kGuardBytes + kStackBytes, MADV_NOHUGEPAGE);
  void* const stack = static_cast<char*>(mapping_) + kGuardBytes;
  own_.stack = stack;
  own_.stack_bytes = kStackBytes;
  getcontext(&own_.registers);
  own_.registers.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = kStackBytes};
  // makecontext passes only arguments of the size of an int.
  const auto self = reinterpret_cast<std::uintptr_t>(this);
  makecontext(&own_.registers, reinterpret_cast<void (*)()>(enter), 2,
              static_cast<unsigned>(self >> 32), static_cast<unsigned>(self));
}

Fiber::~Fiber() {
  if (__asan_unpoison_memory_region != nullptr) {
    __asan_unpoison_memory_region(own_.stack, kStackBytes);
  }
  munmap(mapping_, kGuardBytes + kStackBytes);
}

bool Fiber::start(std::function<void()> function) {
  function_ = std::move(function);
  return resume();
}

bool Fiber::resume() {
  switch_to(own_, caller_);
  if (error_) {
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
  return !function_;
}

void Fiber::suspend() {
  switch_to(caller_, own_);
}

void Fiber::enter(unsigned this_high, unsigned this_low) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Fiber& fiber = *reinterpret_cast<Fiber*>(std::uintptr_t{this_high} << 32 | this_low);
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(nullptr, &fiber.caller_.stack, &fiber.caller_.stack_bytes);
  }
  for (;;) {
    try {
      fiber.function_();
    } catch (...) {
      fiber.error_ = std::current_exception();
    }
    fiber.function_ = nullptr;
    fiber.suspend();
  }
}

// Not swapcontext, which AddressSanitizer intercepts with a warning.
void Fiber::switch_to(Context& next, Context& current) {
  void* saved = nullptr;
  volatile bool is_back = false;
  getcontext(&current.registers);
  if (!is_back) {
    is_back = true;
    // The signal mask belongs to the thread, and may have changed since `next` last ran.
    next.registers.uc_sigmask = current.registers.uc_sigmask;
    if (__sanitizer_start_switch_fiber != nullptr) {
      __sanitizer_start_switch_fiber(&saved, next.stack, next.stack_bytes);
    }
    setcontext(&next.registers);
  }
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(saved, &next.stack, &next.stack_bytes);
  }
}

}  // namespace verbena::cpu
