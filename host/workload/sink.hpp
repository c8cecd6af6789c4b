#pragma once

#include "verbena/host/workload/profile.hpp"
#include "verbena/host/workload/random.hpp"

namespace verbena::traffic {

// A host that takes in payload at a set rate, and stalls now and then.
class Sink {
 public:
  Sink(const SinkProfile& profile, Random random);

  // When it will have taken these bytes, if they are offered at `time`. Calls are in order.
  Picoseconds take(Picoseconds time, std::uint32_t bytes);

 private:
  SinkProfile profile_;
  Picoseconds phase_;  // so that hosts do not all stall at once
  Picoseconds free_at_;
};

}  // namespace verbena::traffic
