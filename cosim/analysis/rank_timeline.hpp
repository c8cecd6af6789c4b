#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "verbena/cosim/report/job_result.hpp"
#include "verbena/host/workload/job_program.hpp"

namespace verbena::platform {

// When a job's ranks were sending and computing, in bounded memory: consecutive ranks share a row,
// and the bins double in width as the job goes on. Times count from the job's start.
class RankTimeline {
 public:
  enum class Activity : std::uint8_t { kSending, kComputing };

  explicit RankTimeline(std::uint32_t ranks);

  // Spells of one activity may overlap.
  void begin(traffic::Rank rank, Activity activity, Picoseconds time);
  void end(traffic::Rank rank, Activity activity, Picoseconds time);
  void rank_done(traffic::Rank rank, Picoseconds time);

  // Call it once.
  report::JobTimeline finish(Picoseconds time);

 private:
  static constexpr std::uint32_t kMostRows = 64;
  static constexpr std::size_t kBins = 128;

  struct Spell {
    std::uint32_t open = 0;
    Picoseconds since;
  };

  using Bins = std::array<double, kBins>;  // picoseconds, summed over a row's ranks

  struct Row {
    std::array<Bins, 2> bins{};  // by activity
    std::uint32_t ranks_done = 0;
    Picoseconds last_done;
  };

  void widen_to(Picoseconds time);
  void add(std::size_t rank, std::size_t activity, Picoseconds from, Picoseconds until);

  std::uint32_t ranks_in_row_;
  std::vector<std::array<Spell, 2>> spells_;  // by rank, then by activity
  std::vector<Row> rows_;
  Picoseconds bin_width_ = nanoseconds(1);
};

}  // namespace verbena::platform
