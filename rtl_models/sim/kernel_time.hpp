#pragma once

#include <systemc>

#include "verbena/firmware/wire/units.hpp"

// The calendar runs ahead of the SystemC kernel, and TLM delays count from the kernel's time.
namespace verbena::sim {

// sc_time::from_value() is a call into the library, and this is done several times for each packet.
inline sc_core::sc_time to_sc_time(Picoseconds time) {
  static_assert(std::is_standard_layout_v<sc_core::sc_time> && sizeof(sc_core::sc_time) == 8);
  sc_core::sc_time converted;
  reinterpret_cast<sc_dt::uint64&>(converted) = static_cast<sc_dt::uint64>(time.count);
  return converted;
}

inline Picoseconds kernel_time() {
  return {static_cast<std::int64_t>(sc_core::sc_get_curr_simcontext()->time_stamp().value())};
}

inline sc_core::sc_time delay_until(Picoseconds time) {
  return to_sc_time(time - kernel_time());
}

inline Picoseconds time_after(const sc_core::sc_time& delay) {
  return kernel_time() + Picoseconds{static_cast<std::int64_t>(delay.value())};
}

}  // namespace verbena::sim
