#include "verbena/cosim/workload/flow_goal.hpp"

#include <algorithm>

#include "verbena/cosim/workload/packet_counts.hpp"

namespace verbena::platform {
namespace {

// A routing loop or a flapping link makes work without end, so the wait is also bounded by that.
constexpr std::uint64_t kMostHopsInVain = 20'000'000;
constexpr std::uint64_t kMostStrikesInVain = 20'000;

// Longer than any pause from which the scenario's flows can recover.
Picoseconds longest_pause(const formats::Scenario& scenario) {
  // The slowest sink takes a third of this for a packet.
  constexpr Picoseconds kLeast = milliseconds(100);
  // A manager that has missed a trap finds the change in its next periodic sweep.
  constexpr Picoseconds kUntilSweep = milliseconds(11'000);
  constexpr Picoseconds kTcpBackedOff = milliseconds(130'000);
  constexpr std::int64_t kRcTries = 8;
  Picoseconds transport;
  for (const formats::Flow& flow : scenario.flows) {
    if (traffic::is_offloaded(flow.profile.transport)) {
      transport = std::max(transport, kTcpBackedOff);
    } else if (flow.profile.transport == Transport::kRc) {
      transport = std::max(transport,
                           nanoseconds(std::int64_t{4096} << flow.profile.ack_timeout) * kRcTries);
    }
  }
  Picoseconds outside;
  for (const formats::Sink& sink : scenario.sinks) {
    outside = std::max(outside, sink.profile.hiccup_length);
  }
  for (const formats::Fault& fault : scenario.faults) {
    outside = std::max(outside, fault.every + kUntilSweep);
  }
  return kLeast + transport + outside;
}

}  // namespace

bool FlowGoal::applies_to(const formats::Scenario& scenario) {
  bool has_flows = false;
  for (const formats::Flow& flow : scenario.flows) {
    if (!flow.carries_job && !flow.profile.is_finite()) {
      return false;
    }
    has_flows = has_flows || !flow.carries_job;
  }
  return has_flows;
}

FlowGoal::FlowGoal(Platform& platform, const Flows& flows, const Faults& faults)
    : platform_(platform),
      flows_(flows),
      faults_(faults),
      patience_(longest_pause(platform.scenario())) {}

std::optional<Picoseconds> FlowGoal::ended_at() {
  const Picoseconds now = platform_.calendar().now();
  const std::vector<formats::Fault>& faults = platform_.scenario().faults;
  Picoseconds waits_until =
      flows_.started_at() + (faults.empty() ? Picoseconds{} : faults.back().at);
  std::optional<Picoseconds> last_delivery;
  bool have_ended = true;
  bool have_arrived = true;
  share_done_ = 1;
  for (const Flows::Flow& flow : flows_.all()) {
    if (flow.spec.carries_job) {
      continue;
    }
    const Flows::Progress progress = flows_.progress(flow);
    const DeliveryMeter::Totals delivered = flows_.delivered(flow);
    have_ended = have_ended && progress.has_ended;
    have_arrived = have_arrived && delivered.messages >= progress.due;
    waits_until = std::max(waits_until, progress.latest_post);
    share_done_ = std::min(share_done_, progress.share_drawn);
    if (delivered.last_delivery != kNever) {
      last_delivery = std::max(last_delivery.value_or(Picoseconds{}), delivered.last_delivery);
    }
  }
  const report::Totals totals = packet_counts(platform_);
  const bool is_over = have_ended && (have_arrived || totals.in_flight == 0);
  const Picoseconds end = last_delivery.value_or(now);
  // A slow host takes TCP's bytes some time after they came.
  if (end <= now && (is_over || is_stuck(totals, waits_until))) {
    return end;
  }
  return std::nullopt;
}

bool FlowGoal::is_stuck(const report::Totals& totals, Picoseconds waits_until) {
  const Picoseconds now = platform_.calendar().now();
  const std::uint64_t events = totals.sent + totals.delivered + totals.dropped;
  if (events != mark_.packet_events || mark_.time <= waits_until) {
    mark_ = {now, events, totals.data_hops, faults_.strikes()};
  }
  return now - mark_.time > patience_ || totals.data_hops - mark_.hops > kMostHopsInVain ||
         faults_.strikes() - mark_.strikes > kMostStrikesInVain;
}

}  // namespace verbena::platform
