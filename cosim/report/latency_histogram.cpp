#include "verbena/cosim/report/latency_histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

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

inline LatencyHistogram::Bin& LatencyHistogram::bin_at(std::uint16_t index) {
  constexpr std::size_t kMostSparseBins = 512;
  const auto make_dense_up_to = [](std::vector<Bin>& bins, std::size_t last) {
    while (bins.size() <= last) {
      bins.push_back({static_cast<std::uint16_t>(bins.size()), 0});
    }
  };
  if (!is_dense_ && bins_.size() == kMostSparseBins) {
    is_dense_ = true;
    for (const Bin bin : std::exchange(bins_, {})) {
      make_dense_up_to(bins_, bin.index);
      bins_.back() = bin;
    }
  }
  if (is_dense_) {
    make_dense_up_to(bins_, index);
    return bins_[index];
  }
  const auto place =
      std::ranges::partition_point(bins_, [index](Bin bin) { return bin.index < index; });
  return place != bins_.end() && place->index == index ? *place : *bins_.insert(place, {index, 0});
}

void LatencyHistogram::add(const LatencyHistogram& other) {
  for (const Bin bin : other.bins_) {
    if (bin.count > 0) {
      Bin& own = bin_at(bin.index);
      own.count = (own.count + bin.count) & ((std::uint64_t{1} << 48) - 1);
    }
  }
  count_ = (count_ + other.count_) & INT64_MAX;
  sum_ps_ += other.sum_ps_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

void LatencyHistogram::add(Picoseconds latency) {
  ++bin_at(static_cast<std::uint16_t>(bin_of(latency))).count;
  ++count_;
  sum_ps_ += static_cast<std::uint64_t>(latency.count);
  min_ = std::min(min_, latency);
  max_ = std::max(max_, latency);
}

Picoseconds LatencyHistogram::quantile(double share) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  for (const Bin bin : bins_) {
    seen += bin.count;
    if (seen >= rank) {
      return std::clamp(middle_of(bin.index), min_, max_);
    }
  }
  return {};
}

}  // namespace verbena::report
