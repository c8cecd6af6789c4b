#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "verbena/host/workload/job_program.hpp"
#include "verbena/host/workload/schedule.hpp"

namespace verbena::traffic {

// A GOAL schedule: for each rank, an acyclic graph of sends, receives and compute times.
struct GoalSchedule final : Schedule {
  enum class Kind : std::uint8_t { kSend, kReceive, kCalc };

  // Traces hold millions of these.
  struct Operation {
    std::uint64_t amount = 0;  // a message's bytes, or a calc's nanoseconds
    std::uint32_t place = 0;   // a message's other rank, or a calc's CPU
    MessageTag tag{};
    std::uint32_t dependents_end = 0;  // in RankGraph::dependents
    Kind kind{};
  };

  struct Dependent {
    std::uint32_t operation : 31;
    std::uint32_t on_start : 1;  // irequires
  };

  struct RankGraph {
    std::deque<Operation> operations;  // in the file's order
    std::vector<Dependent> dependents;
    bool has_wildcards = false;

    // The operations that wait for this one.
    std::span<const Dependent> dependents_of(std::uint32_t operation) const;
    // How many dependencies each operation has.
    std::vector<std::uint32_t> dependency_counts() const;
  };

  // A file's tag of this or more may not fit a MessageTag, so it travels as this plus its index in
  // `long_tags`.
  static constexpr std::uint32_t kFirstLongTag = 1U << 31;

  std::vector<RankGraph> ranks;
  std::vector<std::uint64_t> long_tags;

  std::uint32_t rank_count() const override { return static_cast<std::uint32_t>(ranks.size()); }
  std::unique_ptr<JobProgram> make_program() const override;
};

}  // namespace verbena::traffic
