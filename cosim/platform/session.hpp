#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/platform/builtin_manager.hpp"
#include "verbena/cosim/platform/capture.hpp"
#include "verbena/cosim/platform/faults.hpp"
#include "verbena/cosim/platform/group_joins.hpp"
#include "verbena/cosim/platform/port_meter.hpp"

namespace verbena::platform {

struct CaptureRequest {
  formats::PortRef port;
  std::filesystem::path file;
};

// None of these changes a result.
struct RunOptions {
  std::vector<CaptureRequest> captures;
  RtlOptions rtl;
  std::function<void(double share_done)> progress = [](double) {};
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

// A scenario from power-on to its results. Once in a process.
class Session {
 public:
  // Boots the chips and, if the manager is the built-in one, brings the subnet up.
  explicit Session(const formats::Scenario& scenario, RunOptions options = {});

  Platform& platform() { return platform_; }
  Hosts& hosts() { return hosts_; }
  Faults& faults() { return faults_; }
  const RunOptions& options() const { return options_; }
  Picoseconds now() { return platform_.calendar().now(); }

  // Another manager has brought the subnet up. The joins go on as time passes.
  const GroupJoins& subnet_came_up(const report::SubnetResult& subnet);
  // Starts the flows and the faults' clock. Returns when the measured time will end.
  Picoseconds start_traffic(Picoseconds duration);
  bool traffic_started() const { return measure_from_ != kNever; }

  // Something has ended the run, and no more time passes.
  bool has_failed() const { return platform_.failure().has_value(); }
  void run_until(Picoseconds limit);
  // Runs the scenario's warm-up and duration. Each call of `advance` brings its time nearer.
  void run_traffic(const std::function<void(Picoseconds)>& advance);
  void run_traffic() {
    run_traffic([this](Picoseconds limit) { run_until(limit); });
  }

  report::Totals totals() const;
  // Also closes the captures.
  report::Results finish();

 private:
  RunOptions options_;
  Platform platform_;
  std::list<Capture> captures_;
  Hosts hosts_{platform_};
  Faults faults_{platform_, hosts_};
  Flows flows_{platform_};
  std::optional<BuiltinManager> manager_;
  std::optional<GroupJoins> joins_;
  std::optional<PortMeter> meter_;
  Picoseconds measure_from_ = kNever;
  Picoseconds measure_until_ = kNever;
  report::Results results_;
};

}  // namespace verbena::platform
