#include "verbena/cosim/platform/session.hpp"

#include <algorithm>
#include <climits>
#include <ctime>
#include <fstream>
#include <systemc>
#include <utility>

#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/analysis/job_findings.hpp"
#include "verbena/cosim/analysis/meters.hpp"
#include "verbena/cosim/platform/adaptive_service.hpp"
#include "verbena/cosim/platform/manager_port.hpp"
#include "verbena/cosim/platform/partitioning.hpp"
#include "verbena/cosim/platform/session/jobs.hpp"
#include "verbena/cosim/trace/console.hpp"
#include "verbena/cosim/trace/lcov_file.hpp"
#include "verbena/cosim/trace/node_trace.hpp"
#include "verbena/cosim/workload/flow_goal.hpp"
#include "verbena/cosim/workload/packet_counts.hpp"
#include "verbena/host/driver/offload/socket.hpp"
#include "verbena/host/process/usable_cores.hpp"

namespace verbena::platform {
namespace {

constexpr Picoseconds kBetweenDebuggerPolls = microseconds(100);

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

double in_seconds(std::chrono::duration<double> time) {
  return time.count();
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

}  // namespace

Session::Session(const formats::Scenario& scenario, RunOptions options)
    : options_(std::move(options)), own_platform_(new Platform(scenario, options_.rtl)) {
  options_.attach_modules(platform_);
  for (const auto& [port, file] : options_.captures) {
    platform_.tap(port, captures_.emplace_back(file, platform_.calendar()));
  }
  if (options_.tap_capture) {
    Capture& capture = captures_.emplace_back(*options_.tap_capture, platform_.calendar(),
                                              Capture::Medium::kEthernet);
    platform_.ethernet()->set_watcher(std::bind_front(&Capture::ethernet_frame_passed, &capture));
  }
  for (const auto& [node, stem] : options_.traces) {
    traces_.emplace_back(platform_, node, stem);
  }
  for (const NodeIndex node : options_.consoles) {
    consoles_.emplace_back(platform_, node);
    platform_.keep_on_kernel_thread(node);  // so that their lines keep one order
  }
  for (const auto& [node, file] : options_.coverage) {
    platform_.start_coverage(node);
  }
  if (options_.attach_debugger) {
    debugger_ = options_.attach_debugger(platform_);
  }
  if (scenario.manager.kind != formats::Manager::kNone) {
    platform_.keep_on_kernel_thread(manager_port(scenario).node);
  }
  platform_.power_on();
  // Linux may speak first.
  if (const auto& tap = scenario.offload.tap; tap && !has_failed()) {
    driver::OffloadDriver::of(hosts_.driver(tap->host))->bring_up([](auto) {});
  }
  if (scenario.manager.kind == formats::Manager::kBuiltin && !has_failed()) {
    manager_.emplace(platform_, hosts_, scenario.run.threads.value_or(usable_cores()));
    flows_.create_groups(manager_->manager());
    manager_->bring_up();
    if (has_failed()) {
      return;
    }
    manager_->keep_watch();
    const sm::SweepReport& sweep = manager_->manager().report();
    std::ranges::for_each(sweep.warnings, options_.warn);
    results_.subnet = {manager_->host(), sweep.routing, sweep.mads, now()};
    bring_interfaces_up();
    ask_for_paths();
  }
}

unsigned Session::usable_cores() const {
  return std::min(process::usable_cores(), options_.cores.value_or(UINT_MAX));
}

sim::ThreadOptions Session::choose_threads() const {
  static_assert(formats::kMostThreads == sim::kMostPartitions);
  const formats::RunSettings& run = platform_.scenario().run;
  // A debugger halts the whole fabric in one cycle, and its checkpoints are forks of one thread.
  if (options_.needs_one_thread || debugger_) {
    return {};
  }
  const unsigned cores = usable_cores();
  // A user's module may read any node's counters, which on other threads are up to a window ahead.
  const unsigned automatic =
      platform_.has_modules() ? 1 : std::min(threads_that_pay(platform_.scenario()), cores);
  return {.partitions = run.threads.value_or(automatic),
          .cores = cores,
          .only_if_paying = !run.threads,
          .profiles = run.profile_threads};
}

void Session::bring_interfaces_up() {
  // A driver does not hear when its firmware has set the uplink up.
  constexpr Picoseconds kUplinkSetupTime = microseconds(50);
  sim::Calendar& calendar = platform_.calendar();
  interfaces_.emplace(platform_, hosts_, flows_, [&calendar] { calendar.stop(); });
  if (!interfaces_->done()) {
    calendar.run_until(kNever);
    calendar.run_until(now() + kUplinkSetupTime);
    std::ranges::for_each(interfaces_->failures(), options_.warn);
  }
}

void Session::ask_for_paths() {
  sim::Calendar& calendar = platform_.calendar();
  paths_.emplace(platform_, hosts_, flows_, results_.subnet.routing,
                 [&calendar] { calendar.stop(); });
  if (!paths_->done() && !has_failed()) {
    calendar.run_until(kNever);
    std::ranges::for_each(paths_->failures(), options_.warn);
  }
}

Session::~Session() = default;

// SystemC searches its registries for each module and socket that goes, which takes quadratic time.
// A process has only one platform, so a large one may as well last until the process ends.
void Session::Dismantle::operator()(Platform* platform) const {
  constexpr std::size_t kManyNodes = 512;
  [[maybe_unused]] static Platform* volatile still_reachable = nullptr;
  if (platform->topology().nodes.size() < kManyNodes || platform->blocks().cycles() > 0) {
    delete platform;
  } else {
    still_reachable = platform;
  }
}

const GroupJoins& Session::subnet_came_up(const report::SubnetResult& subnet) {
  results_.subnet = subnet;
  if (platform_.scenario().manager.options.adaptive.mode != AdaptiveMode::kOff) {
    adaptive_ = std::make_unique<AdaptiveService>(platform_, hosts_, options_.warn);
  }
  return joins_.emplace(platform_, hosts_, flows_, subnet.routing);
}

bool Session::switches_are_ready() const {
  return !adaptive_ || adaptive_->has_configured();
}

Picoseconds Session::start_traffic(Picoseconds duration) {
  platform_.divide(choose_threads());
  results_.cost.setup_cpu_s = cpu_seconds();
  const auto began = std::exchange(stage_began_, std::chrono::steady_clock::now());
  results_.cost.setup_wall_s = in_seconds(stage_began_ - began);
  platform_.calendar().scheduler().runner().take_profile();
  const formats::Scenario& scenario = platform_.scenario();
  const bool warms_up = scenario.jobs.empty() || !scenario.run.warmup_is_automatic;
  measure_from_ = now() + (warms_up ? scenario.run.warmup : Picoseconds{});
  measure_until_ = measure_from_ + duration;
  flows_.start(measure_from_, measure_until_);
  faults_.schedule();
  if (!scenario.jobs.empty()) {
    jobs_ = std::make_unique<Jobs>(platform_, flows_, measure_from_);
  }
  return measure_until_;
}

void Session::run_until(Picoseconds limit) {
  if (!meters_ && limit >= measure_from_ && !has_failed()) {
    if (now() < measure_from_) {
      simulate_until(measure_from_);
    }
    const bool may_end_early = jobs_ || FlowGoal::applies_to(platform_.scenario());
    meters_ = std::make_unique<Meters>(platform_, flows_, measure_from_,
                                       may_end_early ? kNever : measure_until_);
  }
  // The meters add no event, so an idle fabric sleeps on and a recording is as it was. They read
  // between clock edges, where a pause cannot be taken for an event that stopped the calendar.
  constexpr Picoseconds kHalfCycle{sim::kCycle.count / 2};
  while (meters_ && !has_failed()) {
    const Picoseconds pause = sim::edge_before(meters_->next_due()) + kHalfCycle;
    if (pause >= std::min(limit, measure_until_)) {
      break;
    }
    if (now() < pause) {
      simulate_until(pause);
    }
    if (now() < pause) {
      return;
    }
    meters_->take_reading();
  }
  if (!has_failed()) {
    simulate_until(limit);
  }
}

void Session::simulate_until(Picoseconds limit) {
  sim::Calendar& calendar = platform_.calendar();
  while (debugger_ && debugger_->is_serving()) {
    debugger_->poll();
    if (calendar.next_event_time() >= limit - kBetweenDebuggerPolls) {
      break;
    }
    const Picoseconds pause = calendar.next_event_time() + kBetweenDebuggerPolls;
    calendar.run_until(pause);
    if (now() < pause || has_failed()) {
      return;  // an event has stopped the calendar
    }
  }
  calendar.run_until(limit);
  // A user's module may have delta cycles left. A live run and its replay must both finish them
  // before they take the next input.
  while (sc_core::sc_pending_activity_at_current_time() && !has_failed()) {
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }
}

void Session::poll_debugger() {
  if (debugger_ && !has_failed()) {
    debugger_->poll();
  }
}

std::chrono::nanoseconds Session::time_halted() const {
  return debugger_ ? debugger_->time_halted() : std::chrono::nanoseconds{};
}

report::Totals Session::totals() const {
  report::Totals totals = packet_counts(platform_);
  totals.in_flight = platform_.packets().count_data_packets();
  // A copy that had no member to reach counts as neither made nor lost. Only a packet for a group
  // without any member can outnumber the copies.
  const std::uint64_t copies = std::min(totals.unclaimed, totals.copied);
  totals.copied -= copies;
  totals.dropped += std::exchange(totals.unclaimed, copies) - copies;
  return totals;
}

// The order matters: congestion and no-delivery look at what the findings before them explain.
void Session::add_findings() {
  results_.findings = platform_.watchdog_findings();
  if (has_failed()) {
    results_.findings.insert(results_.findings.begin(), *platform_.failure());
    return;
  }
  const auto add = [this](const Findings& findings) {
    results_.findings.insert(results_.findings.end(), findings.begin(), findings.end());
  };
  const bool measured = results_.duration > Picoseconds{};
  add(find_deadlock(platform_, results_.ports));
  add(find_unmanaged_subnets(platform_));
  add(find_route_faults(platform_, flows_));
  add(flows_.path_findings());
  add(find_lane_faults(platform_, flows_, results_.ports));
  add(find_reordering(platform_.scenario(), results_.flows));
  if (measured) {
    add(find_credit_limits(platform_, results_.ports));
    add(find_congestion(platform_, meters_->congestion(), results_));
  }
  add(find_outages(platform_, flows_, fault_meter_, now()));
  add(find_packet_loss(platform_, flows_, fault_meter_, results_));
  if (measured) {
    add(find_silent_flows(flows_, results_, now()));
    add(find_unfinished_flows(flows_, results_));
  }
  if (drift_ && !results_.failed()) {
    results_.settled = false;
    add({*drift_});
  }
}

report::Results Session::finish() {
  if (debugger_) {
    debugger_->run_is_ending();
  }
  platform_.calendar().deliver_all_reports();
  results_.duration = std::clamp(now(), measure_from_, measure_until_) - measure_from_;
  if (traffic_started()) {
    results_.warmup = (measure_from_ == kNever ? now() : measure_from_) - flows_.started_at();
  }
  if (results_.duration > Picoseconds{}) {
    meters_->fill(results_);
  }
  results_.flows = flows_.take_results(results_.duration);
  results_.totals = totals();
  // A run that a debugger took back ends in another process, whose CPU time started anew.
  results_.cost.traffic_cpu_s = std::max(cpu_seconds() - results_.cost.setup_cpu_s, 0.0);
  results_.cost.traffic_wall_s = in_seconds(std::chrono::steady_clock::now() - stage_began_);
  results_.cost.threads = platform_.calendar().partition_count();
  if (platform_.scenario().run.profile_threads) {
    const auto [windows, work, longest] = platform_.calendar().scheduler().runner().take_profile();
    results_.cost.thread_profile = {windows, in_seconds(work), in_seconds(longest)};
  }

  std::ranges::for_each(captures_, &Capture::finish);
  std::ranges::for_each(traces_, &NodeTrace::finish);
  std::ranges::for_each(consoles_, &Console::finish);
  for (const auto& [node, file] : options_.coverage) {
    write_lcov_file(platform_.core(node).coverage(), file);
  }
  platform_.blocks().finish_waves();
  add_findings();
  if (jobs_) {
    jobs_->finish(results_);
  }
  separate_jobs_from_flows(platform_.scenario(), results_);
  results_.cost.rtl_cycles = platform_.blocks().cycles();
  results_.cost.instructions = platform_.instructions();
  results_.cost.peak_rss_bytes = peak_rss_bytes();
  return std::move(results_);
}

}  // namespace verbena::platform
