#pragma once

#include <chrono>

namespace verbena::platform {

// A debugger's hold on a session. While it has a core halted, the call that was simulating does
// not return, so the whole fabric stands still.
class DebugPort {
 public:
  virtual ~DebugPort() = default;

  // Between runs of the calendar. Halts there if the debugger asks, or has just connected.
  virtual void poll() = 0;
  // False while no core is open to a debugger, so that poll() is needed only when
  // request_descriptor() is readable.
  virtual bool is_serving() const = 0;
  // For `verbena ctl gdb`; -1 if the fabric is not live.
  virtual int request_descriptor() const = 0;
  // Before the results are written.
  virtual void run_is_ending() = 0;
  // On the wall clock, so far.
  virtual std::chrono::nanoseconds time_halted() const = 0;
  // When the last halt ended.
  virtual std::chrono::steady_clock::time_point resumed_at() const = 0;
};

}  // namespace verbena::platform
