#pragma once

#include <chrono>

#include "verbena/cosim/bridge/clock_holds.hpp"
#include "verbena/cosim/control/pause_state.hpp"
#include "verbena/cosim/platform/session.hpp"

namespace verbena::live {

// Ties simulated time to the wall clock. The simulation runs at full speed while it has work, but
// never gets more than kLead ahead of the wall clock. So no simulated timeout expires before a real
// program has had time to answer. When the simulation falls behind, or is halted in a debugger, it
// does not catch up afterwards.
class WallClockPacer {
 public:
  static constexpr Picoseconds kLead = milliseconds(1);

  WallClockPacer(platform::Session& session, ClockHolds& holds, const PauseState& pause_state)
      : session_(session), holds_(holds), pause_state_(pause_state) {}

  // How long the caller may sleep before the next activity is due.
  std::chrono::milliseconds time_to_sleep(Picoseconds limit);
  // Advances an idle simulation to the wall clock, so that new input gets the present time.
  void catch_up(Picoseconds limit);
  // Simulates for a fraction of a millisecond of wall time, at most to `limit`.
  void simulate(Picoseconds limit);

 private:
  using Clock = std::chrono::steady_clock;

  void read_wall_clock();
  Picoseconds next_event() const { return session_.platform().next_activity_time(); }

  platform::Session& session_;
  ClockHolds& holds_;
  const PauseState& pause_state_;
  Clock::time_point last_reading_ = Clock::now();
  std::chrono::nanoseconds halted_ = session_.time_halted();  // up to that reading
  Picoseconds wall_ = session_.now();  // the wall clock, on the scale of simulated time
  Picoseconds slice_ = microseconds(1);
};

}  // namespace verbena::live
