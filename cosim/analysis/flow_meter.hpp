#pragma once

#include <vector>

#include "verbena/cosim/report/results.hpp"
#include "verbena/cosim/workload/flows.hpp"

namespace verbena::platform {

// Builds time series by sampling the flows' running totals, which adds no cost per packet. A live
// fabric's end is not known in advance, so bins merge in pairs when there are too many.
class FlowMeter {
 public:
  // `until` may lie beyond kNever.
  FlowMeter(Flows& flows, Picoseconds from, Picoseconds until);

  Picoseconds next_due() const;
  // Call it at next_due().
  void close_bin();
  report::TimeSeries read(Picoseconds duration);

 private:
  struct Total {
    double bytes = 0;
    std::uint64_t packets = 0;
    double latency_ns = 0;
  };

  std::vector<Total> totals() const;
  void share_with_earlier_bins();

  Flows& flows_;
  Picoseconds from_;
  Picoseconds width_;
  std::size_t bins_;                        // and never twice as many
  std::vector<std::vector<Total>> closed_;  // at the end of each bin, by flow
};

}  // namespace verbena::platform
