#include "verbena/cosim/report/latency_histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace verbena::report {
namespace {

// Each doubling of the latency has this many bins.
constexpr unsigned kPrecisionBits = 8;
constexpr std::uint64_t kBinsPerDoubling = 1U << kPrecisionBits;

std::size_t bin_of(Picoseconds latency) {
  const auto value = static_cast<std::uint64_t>(latency.count);
  const auto shift = std::bit_width(value >> (kPrecisionBits + 1));
  return shift * kBinsPerDoubling + (value >> shift);
}

Picoseconds middle_of(std::size_t bin) {
  const std::size_t shift = std::max<std::size_t>(bin / kBinsPerDoubling, 1) - 1;
  const std::uint64_t low = (bin - shift * kBinsPerDoubling) << shift;
  return {static_cast<std::int64_t>(low + (std::uint64_t{1} << shift) / 2)};
}

}  // namespace

void LatencyHistogram::add(Picoseconds latency) {
  const std::size_t bin = bin_of(latency);
  if (bin >= bins_.size()) {
    bins_.resize(bin + 1);
  }
  ++bins_[bin];
  ++count_;
  sum_ns_ += latency.in_nanoseconds();
  min_ = std::min(min_, latency);
  max_ = std::max(max_, latency);
}

Picoseconds LatencyHistogram::quantile(double share) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
    seen += bins_[bin];
    if (seen >= rank) {
      return std::clamp(middle_of(bin), min_, max_);
    }
  }
  return {};
}

}  // namespace verbena::report
