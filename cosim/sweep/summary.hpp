#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verbena/cosim/sweep/sweep_folder.hpp"

// A sweep's results, averaged over the seeds of each point.
namespace verbena::sweep {

// The figures that a sweep gathers. A flow has some of them, and a job others.
enum class Metric : std::uint8_t {
  kGoodput,
  kLatencyMean,
  kLatencyP50,
  kLatencyP99,
  kLatencyMax,
  kReordered,
  kMessageMean,
  kMessageP50,
  kMessageP99,
  kMessageMax,
  // Only a run that finished has these.
  kFinish,
  kJobTime,
  kAlgorithmBandwidth,
  kBusBandwidth,
};

struct Estimate {
  std::optional<double> mean;    // none without a sample
  std::optional<double> margin;  // half the 95% confidence interval; it takes two samples
};

// Of a flow or a job.
struct TrafficSummary {
  Estimate operator[](Metric metric) const {
    const auto found = estimates.find(metric);
    return found == estimates.end() ? Estimate{} : found->second;
  }

  std::string name;
  bool is_job = false;
  std::map<Metric, Estimate> estimates;
};

struct PointSummary {
  unsigned runs = 0;                    // with results
  unsigned failed = 0;                  // without, or with a failure such as a deadlock
  std::vector<TrafficSummary> traffic;  // the flows, then the jobs
  std::set<std::string> findings;       // their kinds
  std::string error;                    // of the first run that failed
};

// One summary for each of the plan's points, in order.
std::vector<PointSummary> summarise(const Plan& plan, const SweepFolder& folder);

}  // namespace verbena::sweep
