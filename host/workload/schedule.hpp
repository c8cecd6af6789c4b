#pragma once

#include <cstdint>
#include <memory>

#include "verbena/host/workload/job_program.hpp"

namespace verbena::traffic {

// What a file tells each rank of a job to do. Running it does not change it.
class Schedule {
 public:
  virtual ~Schedule() = default;

  virtual std::uint32_t rank_count() const = 0;
  // True if an event at one rank can make another send at once, without a message between them.
  virtual bool couples_ranks() const { return false; }
  // The program refers to this schedule, which must outlive it.
  virtual std::unique_ptr<JobProgram> make_program() const = 0;
};

}  // namespace verbena::traffic
