#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "verbena/firmware/wire/units.hpp"

// Where what a job does, a collective or a schedule, meets the hosts that run it.
namespace verbena::traffic {

enum class Rank : std::uint32_t {};
// A program's own name for one of a rank's sends or timers. It never leaves that rank's host.
enum class Token : std::uint64_t {};
// What a message tells its receiver, in the immediate of its RDMA write.
enum class MessageTag : std::uint32_t {};

// The hosts of a job. No call here calls back into the program before it has returned.
class JobHosts {
 public:
  virtual Picoseconds now() const = 0;
  // Messages from one rank to another arrive in order. A message may be empty, larger than the
  // transport's limit, or for the sending rank itself.
  virtual void send(Rank from, Rank to, std::uint64_t bytes, MessageTag tag, Token token) = 0;
  virtual void set_timer(Rank rank, Picoseconds time, Token token) = 0;
  // Call it once for each rank. The job ends with its last.
  virtual void rank_done(Rank rank) = 0;

 protected:
  ~JobHosts() = default;
};

// What all the ranks of a job do. Calls for different ranks may come from different threads at
// once, so each touches only its own rank's state, unless Schedule::couples_ranks().
class JobProgram {
 public:
  struct Wait {
    Rank rank{};
    std::string what;  // such as "a message from rank 3 with tag 7"
  };

  virtual ~JobProgram() = default;

  virtual void start(JobHosts& hosts) = 0;
  // The message's last byte has left the sender, whose buffer is free again.
  virtual void issued(Rank /*from*/, Token /*token*/) {}
  // The receiver has acknowledged all of it.
  virtual void acknowledged(Rank /*from*/, Token /*token*/) {}
  // If not, the hosts spare the event for each call of acknowledged().
  virtual bool hears_acknowledgements() const { return true; }
  virtual void received(Rank to, Rank from, std::uint64_t bytes, MessageTag tag) = 0;
  virtual void timer_expired(Rank rank, Token token) = 0;

  // The ranks that are not done, for a job that cannot go on.
  virtual std::vector<Wait> waits() const = 0;
};

}  // namespace verbena::traffic
