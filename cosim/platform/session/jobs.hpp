#pragma once

#include <deque>
#include <optional>

#include "verbena/cosim/analysis/job_meter.hpp"
#include "verbena/cosim/analysis/route_probe.hpp"
#include "verbena/cosim/report/results.hpp"
#include "verbena/cosim/workload/interconnect.hpp"
#include "verbena/cosim/workload/job_run.hpp"
#include "verbena/cosim/workload/run_goal.hpp"

namespace verbena::platform {

// Starts a scenario's jobs, gives up those that cannot finish, and gathers their results.
class Jobs final : public RunGoal {
 public:
  // The flows must have started. Each job's `start` counts from `origin`.
  Jobs(Platform& platform, Flows& flows, Picoseconds origin);

  // From now on, the end of the last job stops the calendar.
  void stop_calendar_at_end() { stops_calendar_ = true; }
  std::optional<Picoseconds> ended_at() override;
  double share_done() const override;

  // Call it once, when `results` has all else.
  void finish(report::Results& results);

 private:
  void job_ended(std::size_t index);
  void watch();
  bool is_deadlocked_for_good(Picoseconds patience) const;

  Platform& platform_;
  Flows& flows_;
  Picoseconds created_at_;
  Picoseconds origin_;
  Interconnect interconnect_;
  RouteProbe probe_;
  std::deque<JobMeter> meters_;  // both by job
  std::deque<JobRun> runs_;
  std::size_t running_;
  Picoseconds ended_at_;
  bool stops_calendar_ = false;
};

}  // namespace verbena::platform
