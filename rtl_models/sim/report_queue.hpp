#pragma once

#include <cstdint>
#include <vector>

#include "verbena/rtl_models/sim/deferred_calls.hpp"

namespace verbena::sim {

// A report is delivered at most this long after it was made. No window is longer, so every
// partition can still stop in time for it.
inline constexpr Picoseconds kReportDelay = nanoseconds(128);

// Orders the reports of one cycle. Nodes that act on each other directly have the same one.
enum class ReporterId : std::uint32_t {};

// The reports that one partition has made since the last delivery: see Calendar::report().
struct ReportQueue {
  struct Entry {
    Picoseconds time;
    ReporterId reporter;
    DeferredCalls::Place place;
  };

  template <class Call>
  void add(Picoseconds time, ReporterId reporter, const Call& call) {
    entries.push_back({time, reporter, calls.add(time, call)});
  }

  DeferredCalls calls;
  std::vector<Entry> entries;
};

}  // namespace verbena::sim
