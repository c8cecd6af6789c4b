#include "verbena/cosim/sweep/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

namespace verbena::sweep {
namespace {

using Json = nlohmann::ordered_json;
using Samples = std::map<Metric, std::vector<double>>;

// By default Boost.Math computes in long double, and fills its tables before main(). Valgrind gives
// long double only 64 bits, in which they overflow and abort the program.
using StudentsT = boost::math::students_t_distribution<
    double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

Estimate estimate(const std::vector<double>& samples) {
  if (samples.size() < 2) {
    return {samples.empty() ? std::nullopt : std::optional(samples.front())};
  }
  const auto count = static_cast<double>(samples.size());
  const auto [mean, variance] = boost::math::statistics::mean_and_sample_variance(samples);
  return {mean, quantile(StudentsT(count - 1), 0.975) * std::sqrt(variance / count)};
}

// Takes the mean, p50, p99 and max as `first` and the three metrics after it.
void sample_latency(const Json& latency, Metric first, Samples& samples) {
  auto metric = static_cast<unsigned>(first);
  for (const char* key : {"mean", "p50", "p99", "max"}) {
    samples[static_cast<Metric>(metric++)].push_back(latency.at(key).get<double>());
  }
}

// A flow that delivered nothing has no latency, which is not one of 0.
void sample_flow(const Json& flow, Samples& samples) {
  samples[Metric::kGoodput].push_back(flow.at("goodput_gbps").get<double>());
  samples[Metric::kReordered].push_back(flow.at("reordered").get<double>());
  if (flow.at("packets") != 0) {
    sample_latency(flow.at("latency_ns"), Metric::kLatencyMean, samples);
  }
  if (const Json latency = flow.value("message_latency_ns", Json());
      !latency.is_null() && latency.at("max") != 0) {
    sample_latency(latency, Metric::kMessageMean, samples);
  }
  if (const Json finish = flow.value("finish_ns", Json()); !finish.is_null()) {
    samples[Metric::kFinish].push_back(finish.get<double>());
  }
}

// A job's latencies are by message size, and quantiles of those cannot be merged.
void sample_job(const Json& job, Samples& samples) {
  if (job.at("finished").get<bool>()) {
    samples[Metric::kJobTime].push_back(job.at("time_ns").get<double>());
    samples[Metric::kAlgorithmBandwidth].push_back(job.at("algbw_gbps").get<double>());
    samples[Metric::kBusBandwidth].push_back(job.at("busbw_gbps").get<double>());
  }
  double messages = 0;
  double sum = 0;
  double longest = 0;
  for (const Json& size : job.at("message_latency_ns")) {
    messages += size.at("messages").get<double>();
    sum += size.at("messages").get<double>() * size.at("mean").get<double>();
    longest = std::max(longest, size.at("max").get<double>());
  }
  if (messages > 0) {
    samples[Metric::kMessageMean].push_back(sum / messages);
    samples[Metric::kMessageMax].push_back(longest);
  }
}

// Keeps only the flows, less their lists of hosts, the jobs and the findings.
Json read_results(const std::filesystem::path& run) {
  const auto is_needed = [](int depth, Json::parse_event_t event, const Json& key) {
    if (event != Json::parse_event_t::key) {
      return true;
    }
    return depth == 1 ? key == "flows" || key == "jobs" || key == "findings"
                      : depth != 3 || (key != "senders" && key != "receivers");
  };
  return Json::parse(std::ifstream(run / "results.json"), is_needed);
}

std::string why_no_results(const std::filesystem::path& run) {
  const std::optional<int> status = SweepFolder::status_of(run);
  if (!status) {
    return "has not run to its end";
  }
  std::string last;
  std::ifstream errors(run / "errors.txt");
  for (std::string line; std::getline(errors, line);) {
    last = line.empty() || line.starts_with("warning: ") ? last : line;
  }
  return last.empty() ? fmt::format("ended with status {}", *status) : last;
}

class Gatherer {
 public:
  void add(const std::filesystem::path& run) {
    if (!SweepFolder::has_results(run)) {
      return fail(run, why_no_results(run));
    }
    try {
      take(run, read_results(run));
    } catch (const Json::exception&) {
      fail(run, "its results.json is damaged; delete that to repeat the run");
    }
  }

  PointSummary finish() {
    for (TrafficSummary& traffic : summary_.traffic) {
      for (const auto& [metric, samples] : samples_[{traffic.name, traffic.is_job}]) {
        // The runs that did not finish were the slowest, so a mean without them would flatter.
        if (metric < Metric::kFinish || samples.size() == summary_.runs) {
          traffic.estimates[metric] = estimate(samples);
        }
      }
    }
    return std::move(summary_);
  }

 private:
  Samples& samples_of(const std::string& name, bool is_job) {
    const auto [samples, is_new] = samples_.try_emplace({name, is_job});
    if (is_new) {
      summary_.traffic.push_back({name, is_job});
    }
    return samples->second;
  }

  void take(const std::filesystem::path& run, const Json& results) {
    for (const auto& [name, flow] : results.at("flows").items()) {
      sample_flow(flow, samples_of(name, false));
    }
    if (results.contains("jobs")) {
      for (const auto& [name, job] : results.at("jobs").items()) {
        sample_job(job, samples_of(name, true));
      }
    }
    for (const Json& finding : results.at("findings")) {
      summary_.findings.insert(finding.at("kind").get<std::string>());
    }
    ++summary_.runs;
    if (SweepFolder::status_of(run) != 0) {
      fail(run, "found a failure");
    }
  }

  void fail(const std::filesystem::path& run, const std::string& why) {
    if (summary_.failed++ == 0) {
      summary_.error = fmt::format("runs/{}: {}", run.filename().string(), why);
    }
  }

  PointSummary summary_;
  std::map<std::pair<std::string, bool>, Samples> samples_;  // by name, and whether it is a job
};

}  // namespace

std::vector<PointSummary> summarise(const Plan& plan, const SweepFolder& folder) {
  std::vector<PointSummary> summaries;
  for (const Point& point : plan.points) {
    Gatherer gatherer;
    for (const std::uint64_t seed : point.seeds) {
      gatherer.add(folder.run(point, seed));
    }
    summaries.push_back(point.error.empty()
                            ? gatherer.finish()
                            : PointSummary{.failed = plan.seeds, .error = point.error});
  }
  return summaries;
}

}  // namespace verbena::sweep
