#pragma once

#include "verbena/cosim/platform/session.hpp"

namespace verbena::live {

// What `verbena ctl pause`, `resume` and `step` have asked for. Control writes it, and whoever
// advances simulated time obeys it.
class PauseState {
 public:
  explicit PauseState(platform::Session& session) : session_(session) {}

  void pause() { stop_time_ = session_.now(); }
  void resume() { stop_time_ = kNever; }
  // Pauses, but only after `length` more of simulated time.
  void step(Picoseconds length) { stop_time_ = (paused() ? stop_time_ : session_.now()) + length; }

  bool paused() const { return stop_time_ != kNever; }
  bool stepping() const { return paused() && session_.now() < stop_time_; }
  // The simulated time that must not be passed; kNever unless paused.
  Picoseconds stop_time() const { return stop_time_; }

 private:
  platform::Session& session_;
  Picoseconds stop_time_ = kNever;
};

}  // namespace verbena::live
