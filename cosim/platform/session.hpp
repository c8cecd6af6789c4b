#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verbena/cosim/analysis/fault_meter.hpp"
#include "verbena/cosim/platform/builtin_manager.hpp"
#include "verbena/cosim/platform/debug_port.hpp"
#include "verbena/cosim/platform/faults.hpp"
#include "verbena/cosim/trace/capture.hpp"
#include "verbena/cosim/workload/group_joins.hpp"
#include "verbena/cosim/workload/path_queries.hpp"

namespace verbena::platform {

class AdaptiveService;
class Console;
class Jobs;
class Meters;
class NodeTrace;
class SettleWatch;

struct CaptureRequest {
  formats::PortRef port;
  std::filesystem::path file;
};

// None of these but the first changes a result.
struct RunOptions {
  // Called while SystemC still elaborates, for Platform::replace() and attach().
  std::function<void(Platform&)> attach_modules = [](Platform&) {};
  std::vector<CaptureRequest> captures;
  std::optional<std::filesystem::path> tap_capture;
  std::map<formats::NodeIndex, std::filesystem::path> traces;  // without an extension
  std::map<formats::NodeIndex, std::filesystem::path> coverage;
  std::set<formats::NodeIndex> consoles;  // shown on standard output
  RtlOptions rtl;
  std::optional<unsigned> cores;  // for run.threads = "auto"; by default all that may be used
  bool needs_one_thread = false;  // whatever run.threads says, as for a recording
  // Called before power-on, if it is set.
  std::function<std::unique_ptr<DebugPort>(Platform&)> attach_debugger;
  std::function<void(double share_done)> progress = [](double) {};
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

// A scenario from power-on to its results. Once in a process.
class Session {
 public:
  // Boots the chips and, if the manager is the built-in one, brings the subnet up.
  explicit Session(const formats::Scenario& scenario, RunOptions options = {});
  ~Session();

  Platform& platform() { return platform_; }
  Hosts& hosts() { return hosts_; }
  const Flows& flows() const { return flows_; }
  Faults& faults() { return faults_; }
  const RunOptions& options() const { return options_; }
  Picoseconds now() { return platform_.calendar().now(); }

  // Another manager has brought the subnet up. The joins go on as time passes.
  const GroupJoins& subnet_came_up(const report::SubnetResult& subnet);
  // False while adaptive routing is still being set up over that manager's first routes.
  bool switches_are_ready() const;
  // Starts the flows and the faults' clock, with a warm-up of fixed length. Returns when the
  // measured time will end.
  Picoseconds start_traffic(Picoseconds duration);
  bool traffic_started() const { return flows_.started_at() != kNever; }

  // Something has ended the run, and no more time passes.
  bool has_failed() const { return platform_.failure().has_value(); }
  void run_until(Picoseconds limit);
  // Runs the scenario's warm-up and duration, or until its jobs and finite flows have ended. Each
  // call of `advance` brings its time nearer.
  using Advance = std::function<void(Picoseconds)>;
  void run_traffic(const Advance& advance);
  void run_traffic() {
    run_traffic([this](Picoseconds limit) { run_until(limit); });
  }

  // Null if there is none.
  const DebugPort* debugger() const { return debugger_.get(); }
  // Lets a debugger halt a fabric that has nothing to simulate.
  void poll_debugger();
  std::chrono::nanoseconds time_halted() const;

  report::Totals totals() const;
  // Call it once. It also closes the captures and traces, and writes the coverage.
  report::Results finish();

 private:
  struct Dismantle {
    void operator()(Platform* platform) const;
  };

  unsigned usable_cores() const;
  sim::ThreadOptions choose_threads() const;
  void add_findings();
  void bring_interfaces_up();
  void ask_for_paths();
  void simulate_until(Picoseconds limit);
  void measure(Picoseconds from, Picoseconds duration);
  void run_to_goals(const Advance& advance);
  void run_for_duration(const Advance& advance);
  void run_watched(const Advance& advance, SettleWatch& watch, Picoseconds until);

  RunOptions options_;
  std::chrono::steady_clock::time_point stage_began_ = std::chrono::steady_clock::now();
  std::unique_ptr<Platform, Dismantle> own_platform_;
  Platform& platform_ = *own_platform_;
  std::list<Capture> captures_;
  std::list<NodeTrace> traces_;
  std::list<Console> consoles_;
  std::unique_ptr<DebugPort> debugger_;
  Hosts hosts_{platform_};
  Faults faults_{platform_};
  Flows flows_{platform_, hosts_};
  FaultMeter fault_meter_{platform_, flows_};
  std::optional<BuiltinManager> manager_;
  std::optional<InterfaceJoins> interfaces_;  // under the built-in manager
  std::optional<PathQueries> paths_;          // likewise
  std::optional<GroupJoins> joins_;
  std::unique_ptr<AdaptiveService> adaptive_;  // under OpenSM
  std::unique_ptr<Meters> meters_;             // from the start of the measured time
  std::unique_ptr<Jobs> jobs_;                 // from the start of the traffic, if there are any
  Picoseconds measure_from_ = kNever;
  Picoseconds measure_until_ = kNever;
  std::optional<report::Finding> drift_;  // not-settled
  report::Results results_;
};

}  // namespace verbena::platform
