#include "verbena/host/workload/size_distribution.hpp"

#include <algorithm>
#include <cmath>

#include "verbena/host/workload/profile.hpp"

namespace verbena::traffic {
namespace {

std::uint32_t whole_bytes(double bytes) {
  return static_cast<std::uint32_t>(std::max(std::llround(bytes), 1LL));
}

}  // namespace

std::uint32_t SizeDistribution::quantile(double probability) const {
  const auto above = std::ranges::lower_bound(points_, probability, {}, &Point::probability);
  if (above == points_.begin()) {
    return whole_bytes(above->bytes);
  }
  const Point& below = *(above - 1);
  const double share = (probability - below.probability) / (above->probability - below.probability);
  return whole_bytes(std::lerp(below.bytes, above->bytes, share));
}

double SizeDistribution::mean_of(const std::function<double(std::uint32_t)>& function) const {
  constexpr int kSteps = 16;  // between two points
  double mean = 0;
  Point below{points_.front().bytes, 0};
  for (const Point& above : points_) {
    for (int step = 0; step < kSteps; ++step) {
      const double bytes = std::lerp(below.bytes, above.bytes, (step + 0.5) / kSteps);
      mean += function(whole_bytes(bytes)) * (above.probability - below.probability) / kSteps;
    }
    below = above;
  }
  return mean;
}

double mean_over_sizes(const Profile& profile,
                       const std::function<double(std::uint32_t)>& function) {
  if (profile.message_cdf) {
    return profile.message_cdf->mean_of(function);
  }
  double sum = 0;
  for (const std::uint32_t bytes : profile.message_bytes) {
    sum += function(bytes);
  }
  return sum / static_cast<double>(profile.message_bytes.size());
}

}  // namespace verbena::traffic
