#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/cosim/report/latency_histogram.hpp"

// What a job did. docs/jobs.md says what each figure means.
namespace verbena::report {

// The least time in which the links could have carried a job's messages.
struct JobBound {
  Picoseconds time;
  std::string links;  // those that set it, such as "the up-links of leaf0"
};

struct PortWait {
  formats::PortRef port;
  Picoseconds time;
};

// The chain of messages and computations that ended last. Its four times add up to the job's.
struct CriticalPath {
  Picoseconds compute;
  Picoseconds latency;          // of hosts, buses, adapters, switches and cables
  Picoseconds transfer;         // of its own bytes, at their senders' link rates
  Picoseconds waiting;          // all the rest
  std::vector<PortWait> ports;  // the few that had most of `waiting`, longest first
};

// One rank, or the mean of some consecutive ranks.
struct TimelineRow {
  std::uint32_t first_rank = 0;
  std::uint32_t last_rank = 0;
  std::optional<Picoseconds> done;  // of the last of them, from the job's start
  // For each bin, the share of its time. A rank may do both at once; with neither, it waits.
  std::vector<float> sending;
  std::vector<float> computing;
};

// At most 64 rows of at most 128 bins, from the job's start.
struct JobTimeline {
  Picoseconds bin_width;
  std::vector<TimelineRow> rows;
};

// The messages whose sizes round up to the same power of two.
struct SizeClass {
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = 0;
  LatencyHistogram completion;  // from the sender's call to the receiver's completion
};

struct JobResult {
  std::string name;
  std::string what;  // such as "ring allreduce", or "schedule"
  std::uint32_t ranks = 0;
  bool finished = false;
  Picoseconds start;           // from the start of the traffic
  Picoseconds time;            // until its last rank was done, or until it was given up
  std::uint64_t bytes = 0;     // of all the messages that arrived
  std::uint64_t messages = 0;  // likewise
  double algbw_gbps = 0;       // both are 0 unless it finished
  double busbw_gbps = 0;
  std::uint32_t slowest_rank = 0;  // the last to be done, or the first that is not
  formats::NodeIndex slowest_host{};
  JobBound bound;
  CriticalPath critical_path;
  JobTimeline timeline;
  std::vector<SizeClass> sizes;  // rising
};

}  // namespace verbena::report
