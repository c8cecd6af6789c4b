#include "verbena/cosim/report/job_summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "verbena/cosim/report/wording.hpp"

namespace verbena::report {
namespace {

std::string job_table(const std::vector<JobResult>& jobs) {
  std::size_t name_width = 3;
  std::size_t what_width = 4;
  for (const JobResult& job : jobs) {
    name_width = std::max(name_width, job.name.size());
    what_width = std::max(what_width, job.what.size());
  }
  const auto row = [&](const auto&... cells) {
    return fmt::format("{2:<{0}}  {3:<{1}} {4:>7} {5:>9} {6:>9} {7:>11} {8:>8} {9:>11} {10:>8}\n",
                       name_width, what_width, cells...);
  };
  std::string table =
      row("Job", "Does", "Ranks", "Time", "Bound", "algbw Gb/s", "GB/s", "busbw Gb/s", "GB/s");
  for (const JobResult& job : jobs) {
    const auto rate = [](double value) { return value > 0 ? fmt::format("{:.2f}", value) : "-"; };
    table += row(job.name, job.what, with_commas(job.ranks),
                 job.finished ? readable(job.time) : "not done",
                 job.finished ? readable(job.bound.time) : "-", rate(job.algbw_gbps),
                 rate(job.algbw_gbps / 8), rate(job.busbw_gbps), rate(job.busbw_gbps / 8));
  }
  return table;
}

std::string explain_job(const formats::Topology& topology, const JobResult& job) {
  constexpr std::size_t kMostPorts = 3;
  constexpr double kLeastShare = 0.005;
  const auto share = [&](Picoseconds time) {
    return time.in_nanoseconds() / job.time.in_nanoseconds();
  };
  std::string text = fmt::format("Job {}\n  Slowest   rank {}, on {}\n", job.name, job.slowest_rank,
                                 topology[job.slowest_host].name);
  if (job.bound.time > Picoseconds{}) {
    text += fmt::format("  Bound     {} of its time, set by {}\n", percent(share(job.bound.time)),
                        job.bound.links);
  }
  const CriticalPath& path = job.critical_path;
  std::vector<std::string> parts;
  for (const auto& [time, name] :
       {std::pair(path.compute, "computing"), std::pair(path.latency, "latency"),
        std::pair(path.transfer, "transfer"), std::pair(path.waiting, "waiting")}) {
    if (share(time) >= kLeastShare) {
      parts.push_back(fmt::format("{} {}", percent(share(time)), name));
    }
  }
  text += fmt::format("  Critical  {}\n", fmt::join(parts, ", "));
  std::vector<std::string> ports;
  for (const auto& [port, time] : path.ports) {
    if (ports.size() < kMostPorts && share(time) >= kLeastShare) {
      ports.push_back(fmt::format("{} at {} to {}", readable(time), topology.port_name(port),
                                  topology.port_name(topology[port].peer.value())));
    }
  }
  return ports.empty() ? text : text + fmt::format("  Waited    {}\n", fmt::join(ports, ", "));
}

}  // namespace

std::string summarise_jobs(const formats::Topology& topology, const std::vector<JobResult>& jobs) {
  std::string text = job_table(jobs);
  for (const JobResult& job : jobs) {
    if (job.finished && job.time > Picoseconds{}) {
      text += '\n' + explain_job(topology, job);
    }
  }
  return text;
}

}  // namespace verbena::report
