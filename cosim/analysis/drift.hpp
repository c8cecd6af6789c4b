#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>

namespace verbena::platform {

// Compares the two halves of a stretch of time, from a figure's means over equal batches of it.
class Drift {
 public:
  static constexpr std::size_t kBatches = 16;
  using Batches = std::array<double, kBatches>;

  explicit Drift(const Batches& batches) {
    const auto first = std::span(batches).first(kBatches / 2);
    const auto second = std::span(batches).last(kBatches / 2);
    before_ = mean(first);
    after_ = mean(second);
    // A transient in one half is no noise, so the calmer half counts.
    scatter_ = std::min(deviation(first), deviation(second));
  }

  double before() const { return before_; }
  double after() const { return after_; }

  // True if the halves differ by more than `share` of the larger, by more than `noise`, and by more
  // than the batches of a half do among themselves.
  bool exceeds(double share, double noise) const {
    // The halves of a straight line differ by 3.3 deviations, and those of a sawtooth by far fewer.
    constexpr double kDeviations = 2.5;
    return std::abs(after_ - before_) >
           std::max({share * std::max(before_, after_), noise, kDeviations * scatter_});
  }

 private:
  static double mean(std::span<const double> values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  }

  static double deviation(std::span<const double> values) {
    const double middle = mean(values);
    double squares = 0;
    for (const double value : values) {
      squares += (value - middle) * (value - middle);
    }
    return std::sqrt(squares / static_cast<double>(values.size() - 1));
  }

  double before_;
  double after_;
  double scatter_;
};

}  // namespace verbena::platform
