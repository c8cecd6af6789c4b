#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/cosim/report/job_result.hpp"
#include "verbena/cosim/report/latency_histogram.hpp"

// What a run found. docs/results.md says what each figure means.
namespace verbena::report {

struct Totals {
  std::uint64_t sent = 0;
  std::uint64_t copied = 0;
  std::uint64_t delivered = 0;
  std::uint64_t dropped = 0;
  std::uint64_t in_flight = 0;
  std::uint64_t data_hops = 0;
  std::uint64_t reordered = 0;
  std::uint64_t unclaimed = 0;
};

struct HostGoodput {
  formats::NodeIndex host{};
  double gbps = 0;
};

// What one flow delivered in one bin of the time series.
struct FlowBin {
  double goodput_gbps = 0;
  std::optional<double> mean_latency_ns;  // none if no packet came
};

struct TimeSeries {
  std::vector<Picoseconds> ends;            // of the bins, from the start of the measured time
  std::vector<std::vector<FlowBin>> flows;  // by flow, then by bin
};

// Over the warm-up and the duration.
struct MessageCounts {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t failed = 0;  // RC gave them up
};

struct FlowResult {
  std::string name;
  double goodput_gbps = 0;
  LatencyHistogram latency;
  std::vector<HostGoodput> senders;
  std::vector<HostGoodput> receivers;
  std::uint64_t reordered = 0;
  std::optional<MessageCounts> messages;  // over RC, UC and UD
  LatencyHistogram message_latency;
  std::optional<Picoseconds> finish;  // from the start of the traffic, if all its messages arrived
};

// One direction of a cable, over the measured time.
struct PortResult {
  formats::PortRef port;
  LinkRate rate;
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
  std::uint64_t discards = 0;
  std::uint64_t marked = 0;
  double utilisation = 0;
  double stalled = 0;
  std::vector<std::uint64_t> vl_bytes;
};

struct LaneShare {
  Vl vl{};
  unsigned high_weight = 0;  // summed over the table's entries
  unsigned low_weight = 0;
  double measured = 0;
  double by_weights = 0;  // if each of the port's VLs in use always had a packet ready
};

// How one port divided its bytes among the VLs that had traffic.
struct PortShares {
  formats::PortRef port;
  unsigned high_limit = 0;
  std::size_t ports_alike = 0;  // others whose measured shares are about the same
  std::vector<LaneShare> lanes;
};

struct Finding {
  std::string kind;
  std::string text;
  bool fails_run = false;
  std::vector<formats::PortRef> ports;
  std::vector<std::string> flows;
  std::vector<std::string> jobs;
};

struct SubnetResult {
  std::optional<formats::NodeIndex> manager;  // unknown if the user ran it
  std::string routing;
  std::uint64_t mads = 0;
  Picoseconds up_after;
};

// Of the traffic, under run.profile_threads.
struct ThreadProfile {
  std::uint64_t windows = 0;
  double work_s = 0;     // of all partitions
  double longest_s = 0;  // the sum of each window's longest partition
};

struct Cost {
  double setup_cpu_s = 0;
  double traffic_cpu_s = 0;
  double setup_wall_s = 0;
  double traffic_wall_s = 0;
  std::size_t threads = 1;
  std::optional<ThreadProfile> thread_profile;
  std::uint64_t peak_rss_bytes = 0;
  std::uint64_t rtl_cycles = 0;
  std::uint64_t instructions = 0;
};

struct Results {
  SubnetResult subnet;
  Picoseconds warmup;    // that was used
  Picoseconds duration;  // that was measured
  bool settled = true;   // there is no not-settled finding
  Totals totals;
  std::vector<FlowResult> flows;
  std::vector<JobResult> jobs;
  std::vector<PortResult> ports;
  TimeSeries series;
  std::vector<PortShares> vl_shares;  // of a few busy ports
  std::vector<Finding> findings;
  Cost cost;

  bool failed() const {
    for (const Finding& finding : findings) {
      if (finding.fails_run) {
        return true;
      }
    }
    return false;
  }
};

}  // namespace verbena::report
