#include "verbena/cosim/analysis/job_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "verbena/cosim/report/wording.hpp"

namespace verbena::platform {
namespace {

std::string capitalised(std::string text) {
  text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

void rename_in_text(report::Finding& finding, const std::string& as_flows) {
  std::string named = (finding.jobs.size() == 1 ? "job " : "jobs ") + report::listed(finding.jobs);
  if (!finding.flows.empty()) {
    named = report::flows_named(finding.flows) + " and " + named;
  }
  if (finding.text.starts_with(capitalised(as_flows))) {
    finding.text.replace(0, as_flows.size(), capitalised(named));
  } else if (const std::size_t at = finding.text.find(as_flows); at != std::string::npos) {
    finding.text.replace(at, as_flows.size(), named);
  }
}

}  // namespace

report::Finding describe_stall(const formats::Topology& topology, const formats::Job& job,
                               const JobRun& run) {
  constexpr std::size_t kMostRanksNamed = 8;
  const std::vector<traffic::JobProgram::Wait> waits = run.waits();
  std::string text =
      fmt::format("Job {} did not finish: {}.", job.name, run.progress().stall_cause().value());
  for (std::size_t index = 0; index < std::min(waits.size(), kMostRanksNamed); ++index) {
    const auto& [rank, what] = waits[index];
    text += fmt::format(" Rank {} ({}) waits for {}.", raw(rank),
                        topology[job.hosts[raw(rank)]].name, what);
  }
  if (waits.size() > kMostRanksNamed) {
    text += fmt::format(" In all, {} of its {} wait.", report::with_commas(waits.size()),
                        report::counted(job.hosts.size(), "rank"));
  }
  return {.kind = "job-stalled", .text = text, .fails_run = true, .jobs = {job.name}};
}

report::Finding describe_unfinished(const report::JobResult& job) {
  return {.kind = "unfinished",
          .text = fmt::format("Job {} had run for {} and was not done when the run ended. Without "
                              "run.duration, a run lasts until its jobs have finished.",
                              job.name, report::readable(job.time)),
          .jobs = {job.name}};
}

void separate_jobs_from_flows(const formats::Scenario& scenario, report::Results& results) {
  const auto remove_carriers = [&](auto& by_flow) {
    for (std::size_t job = scenario.jobs.size(); job-- > 0;) {
      if (const std::size_t flow = scenario.jobs[job].flow; flow < by_flow.size()) {
        by_flow.erase(by_flow.begin() + static_cast<std::ptrdiff_t>(flow));
      }
    }
  };
  remove_carriers(results.flows);
  remove_carriers(results.series.flows);

  std::map<std::string_view, bool> has_finished;
  for (const report::JobResult& job : results.jobs) {
    has_finished[job.name] = job.finished;
  }
  const auto is_job = [&](const std::string& name) { return has_finished.contains(name); };
  for (report::Finding& finding : results.findings) {
    if (std::ranges::any_of(finding.flows, is_job)) {
      const std::string as_flows = report::flows_named(finding.flows);
      std::ranges::copy_if(finding.flows, std::back_inserter(finding.jobs), is_job);
      std::erase_if(finding.flows, is_job);
      rename_in_text(finding, as_flows);
    }
  }
  // Routes are checked for every pair of a job's hosts. If it finished, it did not need those.
  std::erase_if(results.findings, [&](const report::Finding& finding) {
    return (finding.kind == "unreachable" || finding.kind == "routing-loop") &&
           finding.flows.empty() && finding.jobs.size() == 1 && has_finished.at(finding.jobs[0]);
  });
}

}  // namespace verbena::platform
