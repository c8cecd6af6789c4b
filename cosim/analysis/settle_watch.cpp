#include "verbena/cosim/analysis/settle_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "verbena/cosim/analysis/drift.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/workload/packet_counts.hpp"
#include "verbena/host/workload/random.hpp"
#include "verbena/host/workload/size_distribution.hpp"
#include "verbena/rtl_models/nic/congestion/rate_limiter.hpp"

namespace verbena::platform {
namespace {

constexpr std::size_t kMostSamples = 512;
constexpr std::size_t kMostFlowsWatched = 64;

// The shares by which two halves of a steady run may differ.
constexpr double kTotalRateShare = 0.03;
constexpr double kFlowRateShare = 0.1;
constexpr double kQueueShare = 0.1;
constexpr double kThrottlingShare = 0.2;

// Standard deviations that chance is allowed.
constexpr double kRateDeviations = 3.5;
constexpr double kQueueDeviations = 2.5;

// Calls mean_of(samples) for each batch. Neighbouring batches share a sample.
template <class Sample, class Mean>
Drift drift_of(std::span<const Sample> samples, Mean mean_of) {
  Drift::Batches batches{};
  const std::size_t steps = samples.size() - 1;
  for (std::size_t batch = 0; batch < batches.size(); ++batch) {
    const std::size_t first = steps * batch / batches.size();
    batches[batch] =
        mean_of(samples.subspan(first, steps * (batch + 1) / batches.size() - first + 1));
  }
  return Drift(batches);
}

// Of a running total's growth in a nanosecond.
template <class Sample, class Figure>
Drift drift_of_rate(std::span<const Sample> samples, Figure total) {
  return drift_of(samples, [&](std::span<const Sample> batch) {
    return (total(batch.back()) - total(batch.front())) /
           (batch.back().time - batch.front().time).in_nanoseconds();
  });
}

template <class Sample, class Figure>
Drift drift_of_level(std::span<const Sample> samples, Figure level) {
  return drift_of(samples, [&](std::span<const Sample> batch) {
    double sum = 0;
    for (const Sample& sample : batch.subspan(1)) {
      sum += level(sample);
    }
    return sum / static_cast<double>(batch.size() - 1);
  });
}

std::string subject_of(const Flows::Flow* flow) {
  return flow != nullptr ? "flow " + flow->spec.name : "all flows";
}

std::vector<std::string> names_of(const Flows::Flow* flow) {
  return flow != nullptr ? std::vector{flow->spec.name} : std::vector<std::string>();
}

}  // namespace

SettleWatch::SettleWatch(Platform& platform, const Flows& flows, Picoseconds shortest)
    : platform_(platform),
      flows_(flows),
      hosts_(platform.topology().hosts()),
      spacing_(std::max(sim::kCycle * 4, sim::edge_before({shortest.count / 40}))) {
  constexpr double kTcpBurst = 64 * 1024;
  Group all;
  for (const Flows::Flow& flow : flows.all()) {
    const traffic::Profile& profile = flow.spec.profile;
    // The size of the message that a byte is in, on average.
    const double message =
        traffic::mean_over_sizes(profile, [](double bytes) { return bytes * bytes; }) /
        traffic::mean_over_sizes(profile, [](double bytes) { return bytes; });
    const double copies = flow.group != kNoLid ? static_cast<double>(flow.lids.size()) : 1;
    const bool is_paced = profile.load < 1 || profile.gap > Picoseconds{};
    const bool spreads = profile.pattern == traffic::Pattern::kUniform ||
                         profile.pattern == traffic::Pattern::kSequenceRandom;
    const bool is_random = (profile.load < 1 && profile.arrivals == traffic::Arrivals::kPoisson) ||
                           (spreads && flow.lids.size() > 1) ||
                           (is_paced && (profile.message_cdf || profile.message_bytes.size() > 1));
    bursts_.push_back(is_random ? message * copies : 0);

    const double packet = traffic::is_offloaded(profile.transport)
                              ? kTcpBurst
                              : bytes_of(platform.scenario().fabric.mtu);
    const double grain = 2 * copies * (is_paced ? std::max(message, packet) : packet);
    const auto senders = static_cast<double>(flow.senders.size());
    const double busy =
        is_paced ? senders : std::min(senders, static_cast<double>(flow.lids.size()));
    const Group group{&flow, grain * busy, grain * std::sqrt(senders), senders};
    all.rate_grain += group.rate_grain;
    all.queue_grain = std::hypot(all.queue_grain, group.queue_grain);
    all.senders += senders;
    if (flows.all().size() > 1 && flows.all().size() <= kMostFlowsWatched) {
      groups_.push_back(group);
    }
  }
  all.flow = flows.all().size() == 1 ? flows.all().data() : nullptr;
  groups_.push_back(all);
  sample();
}

// The jitter keeps samples from beating with a timer of the fabric's.
void SettleWatch::schedule() {
  const std::uint64_t jitter = traffic::Random::mix(samples_.size()) % (spacing_.count / 2);
  due_ = samples_.front().time + spacing_ * static_cast<std::int64_t>(samples_.size()) -
         sim::edge_before({static_cast<std::int64_t>(jitter)});
}

void SettleWatch::sample() {
  const report::Totals totals = packet_counts(platform_);
  hops_ = std::max(totals.data_hops, totals.sent);
  Sample taken{.time = platform_.calendar().now(),
               .in_flight = static_cast<double>(totals.in_flight),
               .delivered = static_cast<double>(totals.delivered)};
  for (const NodeIndex host : hosts_) {
    if (const chip::RateLimiter* limiter = platform_.nic(host).rate_limiter_in_use()) {
      taken.throttling += limiter->limiters().total_gap();
    }
  }
  GroupSample all;
  for (std::size_t index = 0; const Flows::Flow& flow : flows_.all()) {
    const DeliveryMeter::Totals delivered = flows_.delivered(flow);
    const auto bytes = static_cast<double>(delivered.all_bytes);
    const GroupSample one{bytes, bytes * bursts_[index++],
                          flow.spec.profile.load < 1 ? flows_.progress(flow).backlog_bytes : 0};
    all = {all.bytes + one.bytes, all.variance + one.variance, all.backlog + one.backlog};
    taken.latency_ns += delivered.all_latency_ns;
    if (groups_.size() > 1) {
      taken.groups.push_back(one);
    }
  }
  taken.groups.push_back(all);
  samples_.push_back(std::move(taken));
  if (samples_.size() == kMostSamples) {
    for (std::size_t index = 1; index < kMostSamples / 2; ++index) {
      samples_[index] = std::move(samples_[2 * index]);
    }
    samples_.resize(kMostSamples / 2);
    spacing_ = spacing_ * 2;
  }
  schedule();
}

SettleWatch::Samples SettleWatch::since(Picoseconds time) const {
  return {std::ranges::lower_bound(samples_, time, {}, &Sample::time), samples_.end()};
}

bool SettleWatch::is_calm() const {
  // Stricter than the verdict on the measured time, which should then seldom differ.
  constexpr double kLeniency = 0.5;
  constexpr double kTurnedOver = 0.8;
  const Picoseconds half{(samples_.back().time - samples_.front().time).count / 2};
  const std::optional<Change> change = change_in(since(samples_.back().time - half), kLeniency);
  return change ? change->is_overload : have_queues_turned_over(kTurnedOver);
}

// By Little's law, the latency that is delivered in a nanosecond equals the packets in flight.
// While it is far below them and rising, the packets that wait longest have yet to arrive.
bool SettleWatch::have_queues_turned_over(double share) const {
  constexpr double kRise = 1.2;
  const Samples all(samples_);
  if (all.size() <= Drift::kBatches) {
    return true;
  }
  const Drift queued = drift_of_level(all, [](const Sample& at) { return at.in_flight; });
  const Drift waited = drift_of_rate(all, [](const Sample& at) { return at.latency_ns; });
  return waited.after() >= share * queued.after() - 1 || waited.after() <= kRise * waited.before();
}

std::optional<SettleWatch::Change> SettleWatch::drift(Picoseconds from,
                                                      Picoseconds not_before) const {
  // A rate that falls along a curve scatters so much that the comparison of halves can miss it.
  constexpr double kHardlyTurnedOver = 0.25;
  std::optional<Change> change = drift_between_halves(from, not_before);
  if (change || not_before > samples_.front().time || have_queues_turned_over(kHardlyTurnedOver)) {
    return change;
  }
  return Change{.text = "the packets' latency rose, and most of those queued had yet to arrive",
                .span = samples_.back().time - samples_.front().time};
}

std::optional<SettleWatch::Change> SettleWatch::drift_between_halves(Picoseconds from,
                                                                     Picoseconds not_before) const {
  const Picoseconds end = samples_.back().time;
  const Picoseconds quarter{(end - std::max(samples_.front().time, not_before)).count / 4};
  if (quarter <= Picoseconds{} || from <= end - quarter * 2) {
    return change_in(since(std::max(from, not_before)), 1);
  }
  // A short measured time hides a slow drift, and takes the flank of a sawtooth for one. So the
  // later half of the run is judged, provided that it had not calmed down by its own later half.
  const std::optional<Change> change = change_in(since(end - quarter * 2), 1);
  return change && change_in(since(std::min(from, end - quarter)), 0.25) ? change : std::nullopt;
}

std::optional<SettleWatch::Change> SettleWatch::change_in(Samples samples, double leniency) const {
  if (samples.size() <= Drift::kBatches) {
    return std::nullopt;
  }
  std::optional<Change> change = rate_change(samples, leniency);
  if (!change) {
    change = queue_change(samples, leniency);
  }
  if (!change) {
    change = backlog_change(samples);
  }
  if (change) {
    change->span = samples.back().time - samples.front().time;
  }
  return change;
}

std::optional<SettleWatch::Change> SettleWatch::rate_change(Samples samples,
                                                            double leniency) const {
  const double half_ns = (samples.back().time - samples.front().time).in_nanoseconds() / 2;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    const Drift rate = drift_of_rate(
        samples, [index](const Sample& sample) { return sample.groups[index].bytes; });
    const double variance =
        samples.back().groups[index].variance - samples.front().groups[index].variance;
    const double share = index + 1 == groups_.size() ? kTotalRateShare : kFlowRateShare;
    if (rate.exceeds(share * leniency,
                     (kRateDeviations * std::sqrt(variance) + group.rate_grain) / half_ns)) {
      return Change{fmt::format("the rate of {} went from {:.2f} to {:.2f} Gb/s",
                                subject_of(group.flow), rate.before() * 8, rate.after() * 8),
                    names_of(group.flow)};
    }
  }
  return std::nullopt;
}

std::optional<SettleWatch::Change> SettleWatch::queue_change(Samples samples,
                                                             double leniency) const {
  const Sample& first = samples.front();
  const Sample& last = samples.back();
  const double bytes = last.groups.back().bytes - first.groups.back().bytes;
  const double packet = bytes > 0 && last.delivered > first.delivered
                            ? bytes / (last.delivered - first.delivered)
                            : bytes_of(platform_.scenario().fabric.mtu);
  // A queue that random arrivals only just fill wanders like a random walk, and others less.
  const double variance = (last.groups.back().variance - first.groups.back().variance) / 2;
  const double noise =
      (kQueueDeviations * std::sqrt(variance) + groups_.back().queue_grain) / packet;

  const Drift queued = drift_of_level(samples, [](const Sample& at) { return at.in_flight; });
  if (queued.exceeds(kQueueShare * leniency, noise)) {
    return Change{fmt::format("the packets in the fabric went from {} to {}",
                              report::with_commas(std::llround(queued.before())),
                              report::with_commas(std::llround(queued.after())))};
  }
  // By Little's law this too counts packets, but it settles only when the queues have turned over.
  const Drift waited = drift_of_rate(samples, [](const Sample& at) { return at.latency_ns; });
  if (waited.exceeds(kQueueShare * leniency, noise)) {
    return Change{waited.after() > waited.before() ? "the packets' latency rose"
                                                   : "the packets' latency fell"};
  }
  // Full buffers stay full until congestion control has slowed the senders enough.
  const Drift throttling = drift_of_level(samples, [](const Sample& at) { return at.throttling; });
  if (throttling.exceeds(kThrottlingShare * leniency, groups_.back().senders / 2)) {
    return Change{throttling.after() > throttling.before()
                      ? "congestion control went on slowing the senders"
                      : "congestion control went on releasing the senders"};
  }
  return std::nullopt;
}

std::optional<SettleWatch::Change> SettleWatch::backlog_change(Samples samples) const {
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    const Drift backlog = drift_of_level(
        samples, [index](const Sample& sample) { return sample.groups[index].backlog; });
    const GroupSample& first = samples.front().groups[index];
    const GroupSample& last = samples.back().groups[index];
    const double noise =
        kQueueDeviations * std::sqrt((last.variance - first.variance) / 2) + group.rate_grain;
    // What delivers nothing has a finding of its own.
    if (last.bytes > first.bytes && backlog.after() > backlog.before() &&
        backlog.exceeds(0, noise)) {
      return Change{.text = fmt::format(
                        "the bytes that wait at the senders of {} went from {} to {}",
                        subject_of(group.flow), report::with_commas(std::llround(backlog.before())),
                        report::with_commas(std::llround(backlog.after()))),
                    .flows = names_of(group.flow),
                    .is_overload = true};
    }
  }
  return std::nullopt;
}

}  // namespace verbena::platform
