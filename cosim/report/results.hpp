#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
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
};

struct HostGoodput {
  formats::NodeIndex host{};
  double gbps = 0;
};

struct FlowResult {
  std::string name;
  double goodput_gbps = 0;
  LatencyHistogram latency;
  std::vector<HostGoodput> senders;
  std::vector<HostGoodput> receivers;
  std::uint64_t reordered = 0;
};

// One direction of a cable, over the measured time.
struct PortResult {
  formats::PortRef port;
  LinkRate rate;
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
  std::uint64_t discards = 0;
  double utilisation = 0;
  double stalled = 0;
  std::vector<std::uint64_t> vl_bytes;
};

struct Finding {
  std::string kind;
  std::string text;
  bool fails_run = false;
  std::vector<formats::PortRef> ports;
};

struct SubnetResult {
  std::optional<formats::NodeIndex> manager;  // unknown if the user ran it
  std::string routing;
  std::uint64_t mads = 0;
  Picoseconds up_after;
};

struct Cost {
  double setup_cpu_s = 0;
  double traffic_cpu_s = 0;
  std::uint64_t peak_rss_bytes = 0;
  std::uint64_t rtl_cycles = 0;
  std::uint64_t instructions = 0;
};

struct Results {
  SubnetResult subnet;
  Picoseconds duration;  // that was measured
  Totals totals;
  std::vector<FlowResult> flows;
  std::vector<PortResult> ports;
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
