#pragma once

#include <cstdint>
#include <vector>

#include "verbena/firmware/wire/units.hpp"

namespace verbena::report {

// Latencies in flat memory. The mean and the extremes are exact, and quantiles within 0.2%.
class LatencyHistogram {
 public:
  void add(Picoseconds latency);

  std::uint64_t count() const { return count_; }
  // Each is 0 while it is empty.
  double mean_ns() const { return count_ == 0 ? 0 : sum_ns_ / static_cast<double>(count_); }
  double sum_ns() const { return sum_ns_; }
  Picoseconds max() const { return max_; }
  Picoseconds quantile(double share) const;

 private:
  std::vector<std::uint64_t> bins_;
  std::uint64_t count_ = 0;
  double sum_ns_ = 0;
  Picoseconds min_ = kNever;
  Picoseconds max_;
};

}  // namespace verbena::report
