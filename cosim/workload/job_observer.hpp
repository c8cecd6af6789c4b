#pragma once

#include <cstdint>

#include "verbena/host/workload/job_program.hpp"

namespace verbena::platform {

// What takes a message from one rank to another.
enum class Carrier : std::uint8_t { kFabric, kInterconnect, kOwnMemory };

// Watches a job, and has no effect on it. It hears of each event just before what the job's
// program did about it, so that event is the cause of what it hears next.
class JobObserver {
 public:
  enum class MessageId : std::uint32_t {};
  enum class TimerId : std::uint32_t {};

  struct Posting {
    traffic::Rank from{};
    traffic::Rank to{};
    Carrier carrier = Carrier::kFabric;
    std::uint64_t bytes = 0;
    std::uint64_t wire_bytes = 0;  // with the packets' headers
    Picoseconds ready_at;          // when the host and its bus let the first byte go
  };

  // Of the calls that follow.
  virtual void set_time(Picoseconds time) = 0;
  virtual MessageId message_posted(const Posting& posting) = 0;
  virtual void message_issued(MessageId message) = 0;
  // The id is then no longer valid.
  virtual void message_acknowledged(MessageId message) = 0;
  // The oldest one between these ranks.
  virtual void message_received(traffic::Rank from, traffic::Rank to) = 0;
  virtual TimerId timer_set(traffic::Rank rank) = 0;
  virtual void timer_expired(TimerId timer) = 0;
  virtual void rank_done(traffic::Rank rank) = 0;

 protected:
  ~JobObserver() = default;
};

}  // namespace verbena::platform
