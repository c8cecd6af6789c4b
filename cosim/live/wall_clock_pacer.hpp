#pragma once

#include <chrono>

#include "verbena/cosim/bridge/clock_holds.hpp"
#include "verbena/cosim/control/pause_state.hpp"
#include "verbena/cosim/platform/session.hpp"

namespace verbena::live {

// Ties simulated time to the wall clock. The simulation runs flat out while it has work, but never
// gains more than kLead on the wall, so no timeout fires early and a slow host never looks dead.
// Time that it loses is not made up, nor is time spent halted in a debugger.
class WallClockPacer {
 public:
  static constexpr Picoseconds kLead = milliseconds(1);

  WallClockPacer(platform::Session& session, ClockHolds& holds, const PauseState& pause_state)
      : session_(session), holds_(holds), pause_state_(pause_state) {}

  // Until there is something to simulate.
  std::chrono::milliseconds time_to_sleep(Picoseconds limit);
  // Lets an idle simulation's clock catch up, so that input is stamped with the present.
  void catch_up(Picoseconds limit);
  // Simulates for a moment of wall time, at most to `limit`.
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
  Picoseconds wall_ = session_.now();  // the simulated time that the wall clock has paid for
  Picoseconds slice_ = microseconds(1);
};

}  // namespace verbena::live
