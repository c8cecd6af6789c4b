#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/cosim/report/latency_histogram.hpp"
#include "verbena/cosim/workload/stall_log.hpp"
#include "verbena/rtl_models/nic/infiniband/messages.hpp"

namespace verbena::platform {

// Counts what a scenario's flows deliver. Each partition counts what its own hosts receive, and a
// reader adds those up. The counts are integers, so their sums are the same for any partitioning.
class DeliveryMeter {
 public:
  // What one flow has delivered.
  struct Totals {
    // In the measured time so far.
    std::uint64_t bytes = 0;
    std::uint64_t timed_packets = 0;
    double latency_ns = 0;  // summed over those
    // Since the start of the traffic.
    std::uint64_t all_bytes = 0;
    double all_latency_ns = 0;
    std::uint64_t messages = 0;
    Picoseconds last_delivery = kNever;  // kNever before the first
  };

  // What one sender has delivered in the measured time.
  struct SenderBytes {
    std::uint64_t payload = 0;
    std::uint64_t on_wire = 0;
  };

  struct Latencies {
    report::LatencyHistogram of_packets;
    report::LatencyHistogram of_messages;
  };

  // A measured packet that began to arrive before the start of the current bin.
  struct Straddler {
    std::size_t flow;
    chip::Delivery delivery;
  };

  explicit DeliveryMeter(sim::Calendar& calendar) : calendar_(calendar), stalls_(calendar) {}

  // Senders are numbered by their tags, in the order of these calls.
  void add_sender(std::size_t flow, Picoseconds start);
  // After the last sender.
  void start(std::size_t flows);
  // Forgets what has been measured. A packet counts only if all of it comes between the two times.
  void measure(Picoseconds from, Picoseconds until);
  void start_bin(Picoseconds time) { bin_start_ = time; }

  // Nothing for the packets of programs and of users' modules.
  std::optional<std::size_t> flow_of(TrafficTag tag) const {
    return raw(tag) < flows_by_tag_.size() ? std::optional<std::size_t>(flows_by_tag_[raw(tag)])
                                           : std::nullopt;
  }

  // From the events of a host in that partition. The first returns true if the packet is measured.
  bool count_packet(sim::PartitionId partition, std::size_t flow, const chip::Delivery& delivery);
  void count_message(sim::PartitionId partition, std::size_t flow, Picoseconds latency);
  // For a TCP segment, whose bytes are delivered later.
  void count_latency(sim::PartitionId partition, std::size_t flow, Picoseconds latency);

  // The rest are for when no node runs.
  Totals totals(std::size_t flow) const;
  SenderBytes bytes_of(TrafficTag tag) const;
  Latencies take_latencies(std::size_t flow);
  // Since the last call, in no fixed order.
  std::vector<Straddler> take_straddlers();
  StallLog& stalls() { return stalls_; }
  const StallLog& stalls() const { return stalls_; }

 private:
  struct FlowCounts {
    __uint128_t all_latency_ps = 0;
    std::uint64_t all_bytes = 0;
    std::uint64_t bytes = 0;
    std::uint64_t messages = 0;
    Picoseconds last_delivery{-1};
    Latencies latencies;
  };

  struct alignas(sim::kCacheLineBytes) PartitionCounts {
    std::vector<std::unique_ptr<FlowCounts>> flows;  // each is made on its first delivery
    std::vector<SenderBytes> senders;
    std::vector<Straddler> straddlers;
  };

  FlowCounts& counts_of(sim::PartitionId partition, std::size_t flow);
  bool is_measuring() const;

  sim::Calendar& calendar_;
  std::vector<std::uint32_t> flows_by_tag_;
  std::vector<PartitionCounts> partitions_;
  Picoseconds from_;
  Picoseconds until_;
  Picoseconds bin_start_;
  StallLog stalls_;
};

}  // namespace verbena::platform
