// How long a run warms up, and when it ends.

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/cosim/analysis/meters.hpp"
#include "verbena/cosim/analysis/settle_watch.hpp"
#include "verbena/cosim/platform/session.hpp"
#include "verbena/cosim/platform/session/jobs.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/workload/flow_goal.hpp"
#include "verbena/cosim/workload/socket_setup.hpp"

namespace verbena::platform {
namespace {

constexpr std::int64_t kProgressSteps = 1000;

// docs/scenarios.md states these.
constexpr std::uint64_t kMostWarmupHops = 2'000'000;
constexpr Picoseconds kLongestAutomaticWarmup = milliseconds(100);
constexpr Picoseconds kLongestRunToGoals = milliseconds(3'600'000);

// Times in a scenario count from the start of the traffic. A warm-up that stretched could swallow
// what they time, so then it does not.
bool has_timed_events(const formats::Scenario& scenario) {
  return std::ranges::any_of(scenario.faults,
                             [](const formats::Fault& fault) {
                               return fault.at > Picoseconds{} || fault.every > Picoseconds{};
                             }) ||
         std::ranges::any_of(scenario.flows, [](const formats::Flow& flow) {
           return flow.profile.start > Picoseconds{} || flow.profile.is_finite();
         });
}

// An automatic one ends in time for a finite flow to be measured whole.
Picoseconds shortest_warmup(const formats::Scenario& scenario) {
  Picoseconds warmup = scenario.run.warmup;
  for (const formats::Flow& flow : scenario.flows) {
    if (scenario.run.warmup_is_automatic && flow.profile.is_finite()) {
      warmup = std::min(warmup, flow.profile.start);
    }
  }
  return warmup;
}

// When a fault last struck, or a flow last started or ended, after the start of the traffic.
Picoseconds last_planned_change(const Flows& flows, const Faults& faults, Picoseconds now) {
  Picoseconds last = std::max(flows.started_at(), faults.last_strike());
  for (const Flows::Flow& flow : flows.all()) {
    if (const Picoseconds start = flows.started_at() + flow.spec.profile.start; start < now) {
      last = std::max(last, start);
    }
    if (const Picoseconds delivery = flows.delivered(flow).last_delivery;
        delivery != kNever && flows.next_message_due(flow) == kNever) {
      last = std::max(last, delivery);
    }
  }
  return last;
}

report::Finding not_settled(const SettleWatch::Change& change, bool warmup_hit_bound) {
  const char* advice = "Lengthen run.warmup.";
  if (change.is_overload) {
    advice = "More is offered than gets through, so message latency grows with the run's length.";
  } else if (warmup_hit_bound) {
    advice = "The automatic warm-up reached its bound; set a longer run.warmup.";
  }
  return {
      .kind = "not-settled",
      .text = fmt::format("The run had not settled: between the two halves of its last {}, {}. {}",
                          report::readable(change.span), change.text, advice),
      .flows = change.flows};
}

}  // namespace

void Session::run_traffic(const Advance& advance) {
  if (has_failed()) {
    return;
  }
  platform_.divide(choose_threads());
  open_flow_connections(platform_, flows_, advance, options_.warn);
  start_traffic(platform_.scenario().run.duration);
  if (!jobs_ && !FlowGoal::applies_to(platform_.scenario())) {
    run_for_duration(advance);
  } else {
    run_to_goals(advance);
  }
}

void Session::measure(Picoseconds from, Picoseconds duration) {
  meters_.reset();
  measure_from_ = from;
  measure_until_ = from + duration;
  flows_.measure(measure_from_, measure_until_);
}

void Session::run_to_goals(const Advance& advance) {
  constexpr Picoseconds kShortestStep = microseconds(2);
  constexpr std::int64_t kStepsInTimeSoFar = 32;
  const formats::RunSettings& run = platform_.scenario().run;
  const Picoseconds start = now();
  measure(start + (run.warmup_is_automatic ? Picoseconds{} : run.warmup),
          run.duration_is_given ? run.duration : kLongestRunToGoals);

  FlowGoal finite_flows(platform_, flows_, faults_);
  std::vector<RunGoal*> open;
  if (jobs_) {
    jobs_->stop_calendar_at_end();
    open.push_back(jobs_.get());
  }
  if (FlowGoal::applies_to(platform_.scenario())) {
    open.push_back(&finite_flows);
  }
  Picoseconds end = measure_from_ + sim::kCycle;
  while (!open.empty() && now() < measure_until_ && !has_failed()) {
    const Picoseconds step = sim::edge_before({(now() - start).count / kStepsInTimeSoFar});
    advance(std::min(now() + std::max(step, kShortestStep), measure_until_));
    double share_done = 1;
    std::erase_if(open, [&](RunGoal* goal) {
      const std::optional<Picoseconds> ended = goal->ended_at();
      end = std::max(end, ended.value_or(end));
      share_done = std::min(share_done, goal->share_done());
      return ended.has_value();
    });
    if (share_done > 0) {
      options_.progress(share_done);
    }
  }
  if (open.empty()) {
    measure_until_ = std::min(measure_until_, end);
    // All may have ended within a warm-up that the user asked for.
    while (now() < measure_until_ && !has_failed()) {
      advance(measure_until_);
    }
  }
}

void Session::run_for_duration(const Advance& advance) {
  const formats::Scenario& scenario = platform_.scenario();
  const formats::RunSettings& run = scenario.run;
  const Picoseconds start = now();
  const Picoseconds shortest = shortest_warmup(scenario);
  const bool stretches = run.warmup_is_automatic && !has_timed_events(scenario);
  SettleWatch watch(platform_, flows_,
                    stretches ? shortest : std::min(shortest + run.duration, microseconds(100)));
  const auto may_stretch = [&] {
    return stretches && watch.hops() < kMostWarmupHops && now() - start < kLongestAutomaticWarmup &&
           !has_failed();
  };

  // A measured time that turns out to drift becomes part of an automatic warm-up.
  std::optional<SettleWatch::Change> change;
  do {
    if (stretches) {
      measure(kNever, {});
      run_watched(advance, watch, start + shortest);
      while (may_stretch() && !watch.is_calm()) {
        const Picoseconds next_look = now() + Picoseconds{(now() - start).count / 4};
        while (may_stretch() && now() < next_look) {
          run_watched(advance, watch, watch.next_due());
        }
      }
    }
    measure(std::max(now(), start + shortest), run.duration);
    run_watched(advance, watch, measure_until_);
    change = watch.drift(measure_from_, last_planned_change(flows_, faults_, now()));
  } while (change && !change->is_overload && may_stretch());
  if (change) {
    drift_ = not_settled(*change, stretches);
  }
}

void Session::run_watched(const Advance& advance, SettleWatch& watch, Picoseconds until) {
  const Picoseconds start = now();
  const Picoseconds step = sim::kCycle + Picoseconds{(until - start).count / kProgressSteps};
  const bool end_is_known = until == measure_until_;
  while (now() < until && !has_failed()) {
    advance(std::min({end_is_known ? now() + step : until, watch.next_due(), until}));
    if (now() >= watch.next_due()) {
      watch.sample();
    }
    if (end_is_known) {
      options_.progress((now() - start).in_nanoseconds() / (until - start).in_nanoseconds());
    }
  }
}

}  // namespace verbena::platform
