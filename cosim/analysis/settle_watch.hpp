#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "verbena/cosim/workload/flows.hpp"

namespace verbena::platform {

// Samples rates and queues from the start of the traffic, and tells whether they still drift.
// docs/results.md gives the rules.
class SettleWatch {
 public:
  struct Change {
    std::string text;  // such as "the rate of flow a went from 30.0 to 20.0 Gb/s"
    std::vector<std::string> flows;
    Picoseconds span;          // whose two halves differ, and which ends now
    bool is_overload = false;  // a sender's backlog grows, which no warm-up cures
  };

  // It can first judge after about `shortest`.
  SettleWatch(Platform& platform, const Flows& flows, Picoseconds shortest);

  Picoseconds next_due() const { return due_; }
  // Call it at next_due().
  void sample();
  // The work so far: data packets that crossed a switch or left a host.
  std::uint64_t hops() const { return hops_; }

  // True if the later half of the time so far shows no drift.
  bool is_calm() const;
  // What drifted in a measured time that began at `from` and ends now. Time before `not_before`
  // is not looked at.
  std::optional<Change> drift(Picoseconds from, Picoseconds not_before) const;

 private:
  // One flow, or all together.
  struct Group {
    const Flows::Flow* flow = nullptr;
    double rate_grain = 0;   // bytes by which a steady flow's deliveries can lead or lag
    double queue_grain = 0;  // the same for what it has queued
    double senders = 0;
  };

  struct GroupSample {
    double bytes = 0;     // delivered so far
    double variance = 0;  // of those, if they came at random
    double backlog = 0;
  };

  struct Sample {
    Picoseconds time;
    double in_flight = 0;
    double delivered = 0;
    double latency_ns = 0;  // summed over the packets so far
    double throttling = 0;  // see Limiters::total_gap()
    std::vector<GroupSample> groups;
  };

  using Samples = std::span<const Sample>;

  void schedule();
  Samples since(Picoseconds time) const;
  bool have_queues_turned_over(double share) const;
  std::optional<Change> drift_between_halves(Picoseconds from, Picoseconds not_before) const;
  // `leniency` scales the shares by which figures may change.
  std::optional<Change> change_in(Samples samples, double leniency) const;
  std::optional<Change> rate_change(Samples samples, double leniency) const;
  std::optional<Change> queue_change(Samples samples, double leniency) const;
  std::optional<Change> backlog_change(Samples samples) const;

  Platform& platform_;
  const Flows& flows_;
  std::vector<NodeIndex> hosts_;
  std::vector<Group> groups_;   // each flow, unless there are many, and last all together
  std::vector<double> bursts_;  // by flow: the bytes that come at once by chance; else 0
  std::vector<Sample> samples_;
  Picoseconds spacing_;
  Picoseconds due_;
  std::uint64_t hops_ = 0;
};

}  // namespace verbena::platform
