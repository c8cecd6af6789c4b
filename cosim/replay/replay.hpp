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
  // Descriptions of the first difference in timing and of the first divergence; empty if there was
  // none.
  std::string timing;
  std::string divergence;
  std::exception_ptr damage;  // the InputError of the entry that cut it short
};

// Feeds a new session the recorded inputs that follow `start`, and compares its outputs with the
// recorded ones. `at_end` is called before the devices of programs that never left are closed.
ReplayOutcome replay(platform::Session& session, Reader& reader, const Entry& start,
                     const ReplayOptions& options, const std::function<void()>& at_end);

// The body of an end entry: the packet totals, which a replay compares.
std::string end_of_run(const report::Totals& totals);
// Formats a time to the nanosecond, in a form that --until accepts.
std::string exact_time(Picoseconds time);

}  // namespace verbena::recording
