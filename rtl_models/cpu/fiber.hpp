#pragma once

#include <ucontext.h>

#include <cstddef>
#include <exception>
#include <functional>

namespace verbena::cpu {

// Runs a function on a stack of its own, so that the function can be suspended and resumed. A fiber
// that is destroyed while suspended runs no destructors.
class Fiber {
 public:
  static constexpr std::size_t kStackBytes = 4 << 20;
  static constexpr std::size_t kGuardBytes = 1 << 20;  // inaccessible, below the stack

  Fiber();
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Each returns true when the function has returned, and false when it has called suspend(). An
  // exception of the function passes to the caller. A finished fiber can start again.
  bool start(std::function<void()> function);
  bool resume();
  // From within the function.
  void suspend();

 private:
  struct Context {
    ucontext_t registers{};
    const void* stack = nullptr;  // with its size, for AddressSanitizer
    std::size_t stack_bytes = 0;
  };

  static void enter(unsigned this_high, unsigned this_low);
  static void switch_to(Context& next, Context& current);

  void* mapping_;
  Context own_;
  Context caller_;
  std::function<void()> function_;  // empty once it has returned
  std::exception_ptr error_;
};

}  // namespace verbena::cpu
