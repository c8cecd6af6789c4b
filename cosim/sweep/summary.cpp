#include "verbena/cosim/sweep/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

namespace verbena::sweep {
namespace {

using Json = nlohmann::ordered_json;
using Samples = std::array<std::vector<double>, kMetrics.size()>;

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

// Keeps only the flows, less their lists of hosts, and the findings.
Json read_results(const std::filesystem::path& run) {
  const auto is_needed = [](int depth, Json::parse_event_t event, const Json& key) {
    if (event != Json::parse_event_t::key) {
      return true;
    }
    return depth == 1 ? key == "flows" || key == "findings"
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
    for (FlowSummary& flow : summary_.flows) {
      std::ranges::transform(samples_[flow.name], flow.estimates.begin(), estimate);
    }
    return std::move(summary_);
  }

 private:
  void take(const std::filesystem::path& run, const Json& results) {
    for (const auto& [name, flow] : results.at("flows").items()) {
      const auto [samples, is_new] = samples_.try_emplace(name);
      if (is_new) {
        summary_.flows.push_back({name});
      }
      for (std::size_t i = 0; i < kMetrics.size(); ++i) {
        // A flow that delivered nothing has no latency, which is not one of 0.
        if (flow.at("packets") != 0 || !std::string_view(kMetrics[i].column).starts_with("lat")) {
          samples->second[i].push_back(flow.at(Json::json_pointer(kMetrics[i].place)));
        }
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
  std::map<std::string, Samples> samples_;  // by flow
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
