#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "verbena/firmware/wire/units.hpp"
#include "verbena/host/workload/job_program.hpp"
#include "verbena/host/workload/schedule.hpp"

namespace verbena::traffic {

// htsim's connection matrix: messages that start at a time, or when others have fired a trigger.
struct ConnectionMatrix final : Schedule {
  static constexpr std::uint32_t kNone = UINT32_MAX;

  struct Connection {
    std::uint64_t bytes = 0;
    Picoseconds start;  // after the job's, unless it has a trigger
    Rank from{};
    Rank to{};
    // Indices into `triggers`.
    std::uint32_t trigger = kNone;
    std::uint32_t send_done_trigger = kNone;
    std::uint32_t recv_done_trigger = kNone;
    std::uint32_t next_of_trigger = kNone;  // the next connection that has the same `trigger`
  };

  struct Trigger {
    std::uint32_t id = 0;
    std::uint32_t first_connection = kNone;
    // It starts all its connections at this firing: 1 for a oneshot, and a barrier's count.
    std::uint32_t count = 1;
    bool is_multishot = false;  // starts one connection at each firing instead
  };

  std::uint32_t nodes = 0;
  std::deque<Connection> connections;
  std::deque<Trigger> triggers;

  std::uint32_t rank_count() const override { return nodes; }
  bool couples_ranks() const override { return !triggers.empty(); }
  std::unique_ptr<JobProgram> make_program() const override;
};

}  // namespace verbena::traffic
