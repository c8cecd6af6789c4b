#pragma once

#include <cstring>
#include <systemc>

#include "verbena/firmware/wire/units.hpp"

// The calendar runs ahead of the SystemC kernel, and TLM delays count from the kernel's time.
namespace verbena::sim {

// Not sc_time::from_value(), which writes to the kernel's state, and so must not run on a worker.
inline sc_core::sc_time to_sc_time(Picoseconds time) {
  sc_core::sc_time converted;
  static_assert(sizeof converted == sizeof time.count);
  std::memcpy(static_cast<void*>(&converted), &time.count, sizeof converted);
  return converted;
}

inline Picoseconds kernel_time() {
  return {static_cast<std::int64_t>(sc_core::sc_time_stamp().value())};
}

inline sc_core::sc_time delay_until(Picoseconds time) {
  return to_sc_time(time - kernel_time());
}

inline Picoseconds time_after(const sc_core::sc_time& delay) {
  return kernel_time() + Picoseconds{static_cast<std::int64_t>(delay.value())};
}

// When a SystemC process other than the running one is next due.
inline Picoseconds next_kernel_activity() {
  return sc_core::sc_pending_activity() ? time_after(sc_core::sc_time_to_pending_activity())
                                        : kNever;
}

// True if the calendar may simulate `time` now. Other processes that are due then go first, so that
// their order does not depend on when the calendar's own process was woken.
inline bool may_run_ahead(Picoseconds time) {
  return time < next_kernel_activity();
}

}  // namespace verbena::sim
