#pragma once

#include <cstdint>
#include <vector>

#include "verbena/host/workload/job_program.hpp"

namespace verbena::traffic {

// A job's ranks by server and rail. Rank 0 is in the first server.
class RailLayout {
 public:
  // Each rank is a server of its own, on the one rail.
  explicit RailLayout(std::uint32_t ranks);
  // The ranks of each server, in rail order. Rails need several servers of one size; any other
  // layout is taken as the one above.
  explicit RailLayout(const std::vector<std::vector<Rank>>& servers);

  std::uint32_t ranks() const { return static_cast<std::uint32_t>(ranks_.size()); }
  std::uint32_t rails() const { return rails_; }
  std::uint32_t servers() const { return ranks() / rails_; }
  // Rails are counted round.
  Rank at(std::uint32_t server, std::uint32_t rail) const {
    return ranks_[server * rails_ + rail % rails_];
  }

  // All the ranks, server by server. Between servers a ring stays on a rail, and no two rings leave
  // or enter a server by the same adapter.
  std::vector<Rank> ring(std::uint32_t index) const;

 private:
  std::vector<Rank> ranks_;
  std::uint32_t rails_ = 1;
};

}  // namespace verbena::traffic
