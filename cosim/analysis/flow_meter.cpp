#include "verbena/cosim/analysis/flow_meter.hpp"

#include <algorithm>
#include <cmath>

namespace verbena::platform {
namespace {

constexpr std::size_t kMostBins = 100;
// Of all flows together, so that a flow for each pair of hosts does not take gigabytes.
constexpr std::size_t kMostCells = 200'000;
// Narrower bins would show single packets.
constexpr Picoseconds kNarrowestBin = microseconds(2);

}  // namespace

FlowMeter::FlowMeter(Flows& flows, Picoseconds from, Picoseconds until)
    : flows_(flows),
      from_(from),
      width_(kNarrowestBin),
      bins_(std::clamp<std::size_t>(kMostCells / (flows.all().size() + 1), 1, kMostBins)) {
  if (until < kNever) {
    width_ = std::max(width_,
                      sim::edge_before({(until - from).count / static_cast<std::int64_t>(bins_)}));
  }
}

Picoseconds FlowMeter::next_due() const {
  return from_ + width_ * static_cast<std::int64_t>(closed_.size() + 1);
}

std::vector<FlowMeter::Total> FlowMeter::totals() const {
  std::vector<Total> totals;
  totals.reserve(flows_.all().size());
  for (const Flows::Flow& flow : flows_.all()) {
    const DeliveryMeter::Totals delivered = flows_.delivered(flow);
    totals.push_back(
        {static_cast<double>(delivered.bytes), delivered.timed_packets, delivered.latency_ns});
  }
  return totals;
}

// Each bin gets the part of a packet that arrived in it, so that none exceeds the link's rate. The
// parts are whole bytes, so that the order in which they are added does not matter.
void FlowMeter::share_with_earlier_bins() {
  for (const auto& [flow, delivery] : flows_.meter().take_straddlers()) {
    for (std::size_t bin = closed_.size(); bin > 0; --bin) {
      const Picoseconds end = from_ + width_ * static_cast<std::int64_t>(bin);
      if (end <= delivery.began) {
        break;
      }
      closed_[bin - 1][flow].bytes += std::round(
          delivery.bytes * (std::min(end, delivery.ended) - delivery.began).in_nanoseconds() /
          (delivery.ended - delivery.began).in_nanoseconds());
    }
  }
}

void FlowMeter::close_bin() {
  share_with_earlier_bins();
  flows_.meter().start_bin(next_due());
  closed_.push_back(totals());
  if (closed_.size() == 2 * bins_) {
    for (std::size_t bin = 0; bin < bins_; ++bin) {
      closed_[bin] = std::move(closed_[2 * bin + 1]);
    }
    closed_.resize(bins_);
    width_ = width_ * 2;
  }
}

report::TimeSeries FlowMeter::read(Picoseconds duration) {
  share_with_earlier_bins();
  // A sliver at the end joins the bin before it.
  const std::size_t bins = std::clamp<std::size_t>(
      (duration.count + width_.count / 2) / width_.count, 1, closed_.size() + 1);
  const std::vector<Total> final_totals = totals();
  report::TimeSeries series;
  series.flows.resize(final_totals.size());
  for (std::vector<report::FlowBin>& flow : series.flows) {
    flow.reserve(bins);
  }
  for (std::size_t bin = 0; bin < bins; ++bin) {
    const bool last = bin + 1 == bins;
    const Picoseconds start = width_ * static_cast<std::int64_t>(bin);
    const Picoseconds end = series.ends.emplace_back(last ? duration : start + width_);
    for (std::size_t flow = 0; flow < final_totals.size(); ++flow) {
      const Total before = bin == 0 ? Total{} : closed_[bin - 1][flow];
      const Total after = last ? final_totals[flow] : closed_[bin][flow];
      report::FlowBin& result = series.flows[flow].emplace_back();
      result.goodput_gbps = (after.bytes - before.bytes) * 8 / (end - start).in_nanoseconds();
      if (const std::uint64_t packets = after.packets - before.packets; packets > 0) {
        result.mean_latency_ns =
            (after.latency_ns - before.latency_ns) / static_cast<double>(packets);
      }
    }
  }
  return series;
}

}  // namespace verbena::platform
