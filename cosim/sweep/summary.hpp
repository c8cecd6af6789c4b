#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verbena/cosim/sweep/sweep_folder.hpp"

// A sweep's results, averaged over the seeds of each point.
namespace verbena::sweep {

struct Metric {
  const char* column;
  const char* place;  // in a flow of results.json
};

inline constexpr std::array kMetrics{
    Metric{"goodput_gbps", "/goodput_gbps"},     Metric{"latency_mean_ns", "/latency_ns/mean"},
    Metric{"latency_p50_ns", "/latency_ns/p50"}, Metric{"latency_p99_ns", "/latency_ns/p99"},
    Metric{"latency_max_ns", "/latency_ns/max"}, Metric{"reordered", "/reordered"}};

struct Estimate {
  std::optional<double> mean;    // none without a sample
  std::optional<double> margin;  // half the 95% confidence interval; it takes two samples
};

struct FlowSummary {
  std::string name;
  std::array<Estimate, kMetrics.size()> estimates;
};

struct PointSummary {
  unsigned runs = 0;    // with results
  unsigned failed = 0;  // without, or with a failure such as a deadlock
  std::vector<FlowSummary> flows;
  std::set<std::string> findings;  // their kinds
  std::string error;               // of the first run that failed
};

// One summary for each of the plan's points, in order.
std::vector<PointSummary> summarise(const Plan& plan, const SweepFolder& folder);

}  // namespace verbena::sweep
