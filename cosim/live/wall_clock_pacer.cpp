#include "verbena/cosim/live/wall_clock_pacer.hpp"

#include <algorithm>
#include <utility>

namespace verbena::live {
namespace {

using namespace std::chrono_literals;

// How long programs' messages may wait while the simulation is busy.
constexpr auto kTurn = 300us;
constexpr Picoseconds kLongestSlice = microseconds(4);

}  // namespace

void WallClockPacer::read_wall_clock() {
  const Clock::time_point now = Clock::now();
  const std::chrono::nanoseconds halted_before = std::exchange(halted_, session_.time_halted());
  wall_ += nanoseconds((now - last_reading_ - (halted_ - halted_before)).count());
  last_reading_ = now;
  // For a program that sees simulated time, the wall counts only from the last thing it did.
  if (pause_state_.paused() || holds_.take_activity()) {
    wall_ = session_.now();
  }
}

std::chrono::milliseconds WallClockPacer::time_to_sleep(Picoseconds limit) {
  // A debugger's Ctrl-C is seen only between sleeps.
  const platform::DebugPort* const debugger = session_.debugger();
  const std::chrono::milliseconds longest =
      debugger != nullptr && debugger->is_serving() ? 50ms : 1h;
  if (pause_state_.paused()) {
    return pause_state_.stepping() ? 0ms : longest;
  }
  const bool look_again = holds_.review();
  if (holds_.holding()) {
    return look_again ? 0ms : 1ms;
  }
  read_wall_clock();
  const Picoseconds ahead = std::min(next_event(), limit) - wall_ - kLead;
  return std::clamp(std::chrono::ceil<std::chrono::milliseconds>(
                        std::chrono::duration<std::int64_t, std::pico>(ahead.count)),
                    0ms, longest);
}

void WallClockPacer::catch_up(Picoseconds limit) {
  read_wall_clock();
  const Picoseconds target = sim::edge_before(std::min({wall_, next_event() - sim::kCycle, limit}));
  if (target > session_.now() && !holds_.in_use()) {
    session_.run_until(target);
  }
}

void WallClockPacer::simulate(Picoseconds limit) {
  session_.poll_debugger();
  read_wall_clock();
  const Picoseconds horizon = std::min(
      limit, pause_state_.paused() ? pause_state_.stop_time() : sim::edge_before(wall_ + kLead));
  for (Clock::time_point began = last_reading_; next_event() <= horizon;) {
    if (began - last_reading_ > kTurn) {
      wall_ = std::min(wall_, session_.now());
      return;
    }
    if ((pause_state_.paused() && !pause_state_.stepping()) || session_.has_failed() ||
        holds_.holding()) {
      return;
    }
    if (const Picoseconds gap = next_event() - session_.now(); holds_.in_use() && gap > kLead) {
      holds_.count_leap(gap);
    }
    // Time that passed after the last event would show in a program's clock.
    session_.run_until(
        std::min(next_event() + (holds_.in_use() ? Picoseconds{} : slice_), horizon));
    const Clock::time_point ended = Clock::now();
    slice_ = ended - began > kTurn ? std::max(Picoseconds{slice_.count / 2}, sim::kCycle)
                                   : std::min(slice_ * 2, kLongestSlice);
    began = ended;
  }
  if ((pause_state_.paused() || horizon == limit) && horizon > session_.now()) {
    session_.run_until(horizon);
  }
}

}  // namespace verbena::live
