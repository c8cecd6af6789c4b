#pragma once

#include <algorithm>
#include <array>
#include <functional>

#include "verbena/cosim/report/job_result.hpp"

namespace verbena::platform {

// Where the time went along one chain of events, each of which caused the next. Its size is fixed,
// so that every message in flight can carry the chain that led to it.
class CausalChain {
 public:
  void add_compute(Picoseconds time) { compute_ += time; }
  void add_latency(Picoseconds time) { latency_ += time; }
  void add_transfer(Picoseconds time) { transfer_ += time; }
  void add_waiting(Picoseconds time) { waiting_ += time; }

  // The Space-Saving algorithm: a new port takes over the place and the weight of the lightest. So
  // a port with more than a sixth of the waiting is never lost, and no port's time is overstated.
  void add_waiting(Picoseconds time, formats::PortRef port) {
    waiting_ += time;
    auto* entry = std::ranges::find(ports_, port, &Entry::port);
    if (entry == ports_.end()) {
      entry = std::ranges::min_element(ports_, {}, &Entry::weight);
      *entry = {port, entry->weight};
    }
    entry->weight += time;
    entry->time += time;
  }

  report::CriticalPath as_critical_path() const {
    report::CriticalPath path{compute_, latency_, transfer_, waiting_};
    for (const Entry& entry : ports_) {
      if (entry.time > Picoseconds{}) {
        path.ports.push_back({entry.port, entry.time});
      }
    }
    std::ranges::stable_sort(path.ports, std::greater(), &report::PortWait::time);
    return path;
  }

 private:
  struct Entry {
    formats::PortRef port;
    Picoseconds weight;
    Picoseconds time;
  };

  Picoseconds compute_;
  Picoseconds latency_;
  Picoseconds transfer_;
  Picoseconds waiting_;
  std::array<Entry, 6> ports_{};
};

}  // namespace verbena::platform
