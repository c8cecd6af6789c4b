#pragma once

#include <cstdint>
#include <vector>

#include "verbena/firmware/wire/units.hpp"

namespace verbena::report {

// Latencies in bounded memory. The mean and the extremes are exact, and quantiles within 0.2%.
class LatencyHistogram {
 public:
  void add(Picoseconds latency);
  void add(const LatencyHistogram& other);

  std::uint64_t count() const { return count_; }
  // Each is 0 while it is empty.
  double mean_ns() const { return count_ == 0 ? 0 : sum_ns() / static_cast<double>(count_); }
  double sum_ns() const { return static_cast<double>(sum_ps_) / 1e3; }
  __uint128_t sum_ps() const { return sum_ps_; }
  Picoseconds max() const { return max_; }
  Picoseconds quantile(double share) const;

 private:
  struct Bin {
    std::uint64_t index : 16;
    std::uint64_t count : 48;
  };

  Bin& bin_at(std::uint16_t index);

  // In rising order. While few are in use it holds only those, as a scenario can have a flow for
  // each pair of hosts. Later it holds all, from index 0.
  std::vector<Bin> bins_;
  bool is_dense_ : 1 = false;
  std::uint64_t count_ : 63 = 0;
  __uint128_t sum_ps_ = 0;  // exact, so that the order of the packets does not matter
  Picoseconds min_ = kNever;
  Picoseconds max_;
};

}  // namespace verbena::report
