#include "verbena/cosim/platform/run.hpp"

#include <algorithm>
#include <ctime>
#include <fstream>
#include <list>

#include "verbena/cosim/platform/builtin_manager.hpp"
#include "verbena/cosim/platform/capture.hpp"
#include "verbena/cosim/platform/findings.hpp"
#include "verbena/cosim/platform/port_meter.hpp"

namespace verbena::platform {
namespace {

constexpr std::int64_t kProgressSteps = 1000;

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

// Not from getrusage(), whose figure includes what the parent process had before exec.
std::uint64_t peak_rss_bytes() {
  std::ifstream status("/proc/self/status");
  std::uint64_t kibibytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  status >> kibibytes;
  return kibibytes * 1024;
}

report::Totals add_up(const Platform& platform) {
  report::Totals totals{.in_flight = platform.packets().count_data_packets()};
  for (std::uint32_t node = 0; node < platform.topology().nodes.size(); ++node) {
    const chip::Tally& tally = platform.chip(NodeIndex{node}).tally();
    totals.sent += tally.sent;
    totals.copied += tally.copied;
    totals.delivered += tally.delivered;
    totals.dropped += tally.dropped;
    totals.data_hops += tally.data_hops;
  }
  return totals;
}

void run_traffic(Platform& platform, Flows& flows, const RunOptions& options,
                 report::Results& results) {
  sim::Calendar& calendar = platform.calendar();
  const formats::RunSettings& settings = platform.scenario().run;
  const Picoseconds start = calendar.now();
  const Picoseconds length = settings.warmup + settings.duration;
  const auto run_until = [&](Picoseconds end) {
    while (calendar.now() < end) {
      calendar.run_until(
          std::min(calendar.now() + sim::kCycle + Picoseconds{length.count / kProgressSteps}, end));
      options.progress((calendar.now() - start).in_nanoseconds() / length.in_nanoseconds());
    }
  };

  flows.start(start + settings.warmup, start + length);
  run_until(start + settings.warmup);
  const PortMeter meter(platform);
  run_until(start + length);
  results.ports = meter.read();
  results.flows = flows.results();
  results.totals = add_up(platform);
}

}  // namespace

report::Results run(const formats::Scenario& scenario, const RunOptions& options) {
  Platform platform(scenario);
  std::list<Capture> captures;
  for (const auto& [port, file] : options.captures) {
    platform.tap(port, captures.emplace_back(file, platform.calendar()));
  }
  BuiltinManager manager(platform);
  Flows flows(platform);
  flows.create_groups(manager.manager());
  platform.power_on();
  manager.bring_up();

  const sm::SweepReport& sweep = manager.manager().report();
  std::ranges::for_each(sweep.warnings, options.warn);
  report::Results results;
  results.subnet = {manager.host(), sweep.routing, sweep.mads, platform.calendar().now()};
  results.cost.setup_cpu_s = cpu_seconds();

  run_traffic(platform, flows, options, results);
  results.cost.traffic_cpu_s = cpu_seconds() - results.cost.setup_cpu_s;

  std::ranges::for_each(captures, &Capture::finish);
  for (const Findings& findings :
       {find_deadlock(platform, results.ports), find_route_faults(platform, flows),
        find_lane_faults(platform, flows, results.ports)}) {
    results.findings.insert(results.findings.end(), findings.begin(), findings.end());
  }
  results.cost.peak_rss_bytes = peak_rss_bytes();
  return results;
}

}  // namespace verbena::platform
