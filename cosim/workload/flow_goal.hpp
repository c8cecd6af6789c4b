#pragma once

#include <cstdint>
#include <optional>

#include "verbena/cosim/platform/faults.hpp"
#include "verbena/cosim/workload/flows.hpp"
#include "verbena/cosim/workload/run_goal.hpp"

namespace verbena::platform {

// Ends a run whose flows are all finite: when their messages have arrived or are lost, or when
// nothing has moved for longer than any timer that could set them going again.
class FlowGoal final : public RunGoal {
 public:
  // True if the scenario has flows, and all are finite.
  static bool applies_to(const formats::Scenario& scenario);

  FlowGoal(Platform& platform, const Flows& flows, const Faults& faults);

  std::optional<Picoseconds> ended_at() override;
  double share_done() const override { return share_done_; }

 private:
  // The counts when the flows last moved, or last had a reason to wait.
  struct Mark {
    Picoseconds time;
    std::uint64_t packet_events = 0;
    std::uint64_t hops = 0;
    std::uint64_t strikes = 0;
  };

  bool is_stuck(const report::Totals& totals, Picoseconds waits_until);

  Platform& platform_;
  const Flows& flows_;
  const Faults& faults_;
  Picoseconds patience_;
  Mark mark_;
  double share_done_ = 0;
};

}  // namespace verbena::platform
