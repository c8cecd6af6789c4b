#pragma once

#include <systemc>

#include "verbena/firmware/wire/units.hpp"

// The calendar runs ahead of the SystemC kernel, and TLM delays count from the kernel's time.
namespace verbena::sim {

inline sc_core::sc_time to_sc_time(Picoseconds time) {
  return sc_core::sc_time::from_value(static_cast<sc_dt::uint64>(time.count));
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

}  // namespace verbena::sim
