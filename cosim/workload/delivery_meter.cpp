#include "verbena/cosim/workload/delivery_meter.hpp"

#include <algorithm>
#include <utility>

namespace verbena::platform {

void DeliveryMeter::add_sender(std::size_t flow, Picoseconds start) {
  flows_by_tag_.push_back(static_cast<std::uint32_t>(flow));
  stalls_.add_sender(start);
}

void DeliveryMeter::start(std::size_t flows) {
  partitions_.resize(calendar_.partition_count());
  for (PartitionCounts& partition : partitions_) {
    partition.flows.resize(flows);
    partition.senders.resize(flows_by_tag_.size());
  }
  stalls_.start();
}

void DeliveryMeter::measure(Picoseconds from, Picoseconds until) {
  from_ = from;
  until_ = until;
  bin_start_ = {};
  for (PartitionCounts& partition : partitions_) {
    for (const std::unique_ptr<FlowCounts>& flow : partition.flows) {
      if (flow) {
        flow->bytes = 0;
        flow->latencies = {};
      }
    }
    std::ranges::fill(partition.senders, SenderBytes{});
    partition.straddlers.clear();
  }
}

DeliveryMeter::FlowCounts& DeliveryMeter::counts_of(sim::PartitionId partition, std::size_t flow) {
  std::unique_ptr<FlowCounts>& counts = partitions_[raw(partition)].flows[flow];
  if (!counts) [[unlikely]] {
    counts = std::make_unique<FlowCounts>();
  }
  return *counts;
}

bool DeliveryMeter::is_measuring() const {
  return calendar_.now() >= from_ && calendar_.now() <= until_;
}

bool DeliveryMeter::count_packet(sim::PartitionId partition, std::size_t flow,
                                 const chip::Delivery& delivery) {
  stalls_.packet_delivered(partition, delivery.tag);
  FlowCounts& counts = counts_of(partition, flow);
  counts.last_delivery = std::max(counts.last_delivery, delivery.ended);
  counts.all_bytes += delivery.bytes;
  counts.all_latency_ps += delivery.latency.value_or(Picoseconds{}).count;
  if (delivery.began < from_ || delivery.ended > until_) {
    return false;
  }
  PartitionCounts& own = partitions_[raw(partition)];
  own.senders[raw(delivery.tag)].payload += delivery.bytes;
  own.senders[raw(delivery.tag)].on_wire += delivery.wire_bytes;
  counts.bytes += delivery.bytes;
  if (delivery.latency) {
    counts.latencies.of_packets.add(*delivery.latency);
  }
  if (delivery.began < bin_start_) {
    own.straddlers.push_back({flow, delivery});
  }
  return true;
}

void DeliveryMeter::count_message(sim::PartitionId partition, std::size_t flow,
                                  Picoseconds latency) {
  FlowCounts& counts = counts_of(partition, flow);
  ++counts.messages;
  if (is_measuring()) {
    counts.latencies.of_messages.add(latency);
  }
}

void DeliveryMeter::count_latency(sim::PartitionId partition, std::size_t flow,
                                  Picoseconds latency) {
  if (partitions_.empty()) {
    return;  // it is part of a handshake, before the traffic
  }
  FlowCounts& counts = counts_of(partition, flow);
  counts.all_latency_ps += latency.count;
  if (is_measuring()) {
    counts.latencies.of_packets.add(latency);
  }
}

DeliveryMeter::Totals DeliveryMeter::totals(std::size_t flow) const {
  Totals totals;
  __uint128_t latency_ps = 0;
  __uint128_t all_latency_ps = 0;
  Picoseconds last{-1};
  for (const PartitionCounts& partition : partitions_) {
    if (const FlowCounts* counts = partition.flows[flow].get()) {
      totals.bytes += counts->bytes;
      totals.timed_packets += counts->latencies.of_packets.count();
      latency_ps += counts->latencies.of_packets.sum_ps();
      totals.all_bytes += counts->all_bytes;
      all_latency_ps += counts->all_latency_ps;
      totals.messages += counts->messages;
      last = std::max(last, counts->last_delivery);
    }
  }
  totals.latency_ns = static_cast<double>(latency_ps) / 1e3;
  totals.all_latency_ns = static_cast<double>(all_latency_ps) / 1e3;
  totals.last_delivery = last < Picoseconds{} ? kNever : last;
  return totals;
}

DeliveryMeter::SenderBytes DeliveryMeter::bytes_of(TrafficTag tag) const {
  SenderBytes bytes;
  for (const PartitionCounts& partition : partitions_) {
    bytes.payload += partition.senders[raw(tag)].payload;
    bytes.on_wire += partition.senders[raw(tag)].on_wire;
  }
  return bytes;
}

DeliveryMeter::Latencies DeliveryMeter::take_latencies(std::size_t flow) {
  Latencies all;
  for (const PartitionCounts& partition : partitions_) {
    if (FlowCounts* counts = partition.flows[flow].get()) {
      const Latencies own = std::exchange(counts->latencies, {});
      all.of_packets.add(own.of_packets);
      all.of_messages.add(own.of_messages);
    }
  }
  return all;
}

std::vector<DeliveryMeter::Straddler> DeliveryMeter::take_straddlers() {
  std::vector<Straddler> all;
  for (PartitionCounts& partition : partitions_) {
    all.insert(all.end(), partition.straddlers.begin(), partition.straddlers.end());
    partition.straddlers.clear();
  }
  return all;
}

}  // namespace verbena::platform
