#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace verbena::traffic {

// Message sizes by their cumulative distribution, which is linear between its points. The first
// point's probability all belongs to its size.
class SizeDistribution {
 public:
  struct Point {
    double bytes = 0;
    double probability = 0;
  };

  // Neither sizes nor probabilities fall, and the last probability is 1.
  explicit SizeDistribution(std::vector<Point> points) : points_(std::move(points)) {}

  // For a probability from 0 to 1. A message has at least 1 byte.
  std::uint32_t quantile(double probability) const;
  std::uint32_t largest() const { return quantile(1); }
  // The expected value of a function of the size, by the midpoint rule.
  double mean_of(const std::function<double(std::uint32_t bytes)>& function) const;

 private:
  std::vector<Point> points_;
};

struct Profile;

// The same over a flow's sizes, whether they come from a list or from a distribution.
double mean_over_sizes(const Profile& profile,
                       const std::function<double(std::uint32_t bytes)>& function);

}  // namespace verbena::traffic
