#include "verbena/cosim/platform/session/jobs.hpp"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/analysis/job_findings.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/host/workload/collective_program.hpp"
#include "verbena/host/workload/schedule.hpp"

namespace verbena::platform {
namespace {

constexpr Picoseconds kShortestWatch = milliseconds(1);

// Of an ACK timeout, and of a head-of-queue lifetime.
Picoseconds time_of_code(unsigned exponent) {
  return nanoseconds(std::int64_t{4096} << exponent);
}

// RC gives a message up after eight timeouts, but its timer does not run for a message that cannot
// leave. The least leaves a subnet manager time to bring a port back.
Picoseconds patience_for(const traffic::Profile& profile) {
  return std::max(time_of_code(profile.ack_timeout) * 9, milliseconds(100));
}

std::string cause_of_silence(const JobRun& run) {
  return "none of its packets arrived for " + report::readable(run.time_without_progress());
}

traffic::RailLayout layout_of(const formats::Topology& topology, const formats::Job& job) {
  std::unordered_map<NodeIndex, traffic::Rank> unplaced;
  for (const NodeIndex host : job.hosts) {
    unplaced.emplace(host, static_cast<traffic::Rank>(unplaced.size()));
  }
  std::vector<std::vector<traffic::Rank>> servers;
  for (const NodeIndex host : job.hosts) {
    if (!unplaced.contains(host)) {
      continue;
    }
    const formats::Server* server = topology.server_of(host);
    std::vector<traffic::Rank>& ranks = servers.emplace_back();
    for (const NodeIndex adapter : server != nullptr ? server->adapters : std::vector{host}) {
      if (const auto rank = unplaced.extract(adapter)) {
        ranks.push_back(rank.mapped());
      }
    }
  }
  return traffic::RailLayout(servers);
}

std::unique_ptr<traffic::JobProgram> program_of(const formats::Topology& topology,
                                                const formats::Job& job) {
  if (job.schedule) {
    return job.schedule->make_program();
  }
  return std::make_unique<traffic::CollectiveProgram>(*job.collective, layout_of(topology, job));
}

// 0 if it is not known.
double bytes_in_all(const formats::Job& job) {
  if (!job.collective) {
    return 0;
  }
  const auto ranks = static_cast<std::uint32_t>(job.hosts.size());
  return static_cast<double>(job.collective->bytes) * job.collective->repeat * ranks *
         bus_factor(job.collective->operation, ranks);
}

}  // namespace

Jobs::Jobs(Platform& platform, Flows& flows, Picoseconds origin)
    : platform_(platform),
      flows_(flows),
      created_at_(platform.calendar().now()),
      origin_(origin),
      interconnect_(platform.scenario()),
      probe_(platform),
      running_(platform.scenario().jobs.size()) {
  for (const formats::Job& job : platform.scenario().jobs) {
    // Events fall on clock edges.
    const Picoseconds start = sim::edge_after(origin + job.start);
    JobMeter& meter = meters_.emplace_back(platform, probe_, job, start);
    runs_
        .emplace_back(platform, flows, interconnect_, job, program_of(platform.topology(), job),
                      meter, [this, index = runs_.size()] { job_ended(index); })
        .start_at(start);
  }
  platform.calendar().at<&Jobs::watch>(origin + kShortestWatch, this);
}

void Jobs::job_ended(std::size_t index) {
  const JobProgress& job = runs_[index].progress();
  if (!job.stall_cause()) {
    flows_.end_job(platform_.scenario().jobs[index].flow);
  }
  ended_at_ = std::max(ended_at_, job.ended_at());
  if (--running_ == 0 && stops_calendar_) {
    platform_.calendar().stop();
  }
}

std::optional<Picoseconds> Jobs::ended_at() {
  return running_ == 0 ? std::optional(ended_at_) : std::nullopt;
}

double Jobs::share_done() const {
  double least = 1;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    if (!runs_[index].progress().is_over()) {
      const double all = bytes_in_all(platform_.scenario().jobs[index]);
      least =
          std::min(least, all > 0 ? static_cast<double>(meters_[index].bytes_received()) / all : 0);
    }
  }
  return least;
}

// A head-of-queue lifetime breaks a credit loop by dropping packets, which RC then sends again.
bool Jobs::is_deadlocked_for_good(Picoseconds patience) const {
  const formats::Topology& topology = platform_.topology();
  std::vector<report::PortResult> ports;
  for (const PortRef end : topology.links()) {
    ports.push_back({.port = end});
    ports.push_back({.port = topology[end].peer.value()});
  }
  return std::ranges::any_of(find_deadlock(platform_, ports), [&](const report::Finding& loop) {
    return std::ranges::all_of(loop.ports, [&](PortRef port) {
      return time_of_code(platform_.port(port).policy().hoq_life) > patience;
    });
  });
}

// Other traffic or a firmware's timer may keep the calendar busy for ever, so only time can tell
// that a job is stuck. A fault that is still to come, or comes again, may yet free it.
void Jobs::watch() {
  const formats::Scenario& scenario = platform_.scenario();
  const Picoseconds now = platform_.calendar().now();
  Picoseconds since_last_fault = kNever;
  Picoseconds longest_period;
  for (const formats::Fault& fault : scenario.faults) {
    since_last_fault = std::min(since_last_fault, now - created_at_ - fault.at);
    longest_period = std::max(longest_period, fault.every);
  }
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    JobRun& run = runs_[index];
    const Picoseconds stuck =
        std::min(run.time_without_progress(), since_last_fault) - longest_period;
    const Picoseconds patience = patience_for(scenario.flows[scenario.jobs[index].flow].profile);
    if (stuck >= patience) {
      run.progress().give_up(cause_of_silence(run), now);
    } else if (stuck >= kShortestWatch && is_deadlocked_for_good(patience)) {
      run.progress().give_up("the fabric is deadlocked", now);
    }
  }
  if (running_ > 0) {
    const Picoseconds gap = std::max(kShortestWatch, Picoseconds{(now - origin_).count / 16});
    platform_.calendar().at<&Jobs::watch>(now + gap, this);
  }
}

void Jobs::finish(report::Results& results) {
  const formats::Scenario& scenario = platform_.scenario();
  // Only a run waits for its jobs; a live fabric may be ended at any time.
  const bool has_reached_limit = stops_calendar_ && !platform_.failure();
  stops_calendar_ = false;
  for (std::size_t index = 0; index < runs_.size(); ++index) {
    JobRun& run = runs_[index];
    JobProgress& progress = run.progress();
    const Picoseconds elapsed = platform_.calendar().now() - origin_;
    const bool is_stuck =
        run.time_without_progress() >=
        std::clamp(Picoseconds{elapsed.count / 4}, microseconds(50), kShortestWatch);
    if (has_reached_limit && is_stuck) {
      progress.give_up(cause_of_silence(run), platform_.calendar().now());
    }
    const formats::Job& job = scenario.jobs[index];
    results.jobs.push_back(meters_[index].finish(progress.is_over() ? progress.ended_at()
                                                                    : platform_.calendar().now()));
    results.jobs.back().start = origin_ - created_at_ + job.start;
    if (progress.stall_cause()) {
      results.findings.push_back(describe_stall(scenario.topology, job, run));
    } else if (!progress.is_over()) {
      results.findings.push_back(describe_unfinished(results.jobs.back()));
    }
  }
}

}  // namespace verbena::platform
