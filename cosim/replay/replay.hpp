#pragma once

#include <exception>
#include <functional>
#include <string>

#include "verbena/cosim/replay/recording_format.hpp"

namespace verbena::platform {
class Session;
}
namespace verbena::report {
struct Totals;
}

namespace verbena::recording {

struct ReplayOptions {
  Picoseconds until = kNever;
  bool exact = false;  // a difference in timing is a divergence too
};

struct ReplayOutcome {
  enum class End : std::uint8_t { kWhole, kCutShort, kPastCut, kUntil, kFailed, kDiverged };

  End end = End::kWhole;
  std::uint64_t entries = 0;
  // Each is empty if there was none, and else some lines about the first.
  std::string timing;
  std::string divergence;
  std::exception_ptr damage;  // the InputError of the entry that cut it short
};

// Gives a new session what `reader` has left after `start`, and checks what it does. `at_end` is
// called while the programs that never left still have their devices open.
ReplayOutcome replay(platform::Session& session, Reader& reader, const Entry& start,
                     const ReplayOptions& options, const std::function<void()>& at_end);

// The body of an end entry.
std::string end_of_run(const report::Totals& totals);
// For people, to the nanosecond, and as --until takes it.
std::string exact_time(Picoseconds time);

}  // namespace verbena::recording
