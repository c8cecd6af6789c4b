#include "verbena/host/preload/empty_polls.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>

#include "verbena/host/preload/process.hpp"
#include "verbena/host/preload/simulated_clock.hpp"

namespace verbena::preload {
namespace {

// A library such as UCX polls several queues in turn, and goes on polling for a moment before it
// acts on what it has found. So a program counts as idle only after a round of empty polls.
constexpr unsigned kLeastPollsInRound = 24;
// A slower round shows that the program computes between its polls, and must not be put to sleep.
constexpr std::int64_t kLongestPollNs = 5'000;
constexpr std::int64_t kSpinNs = 250'000;
// It may be waiting for something else too, such as shared memory or a socket.
constexpr std::int64_t kLongestSleepNs = 20'000'000;
constexpr std::int64_t kSilenceNs = 50'000'000;

std::atomic<unsigned> completion_queues = 0;
std::atomic<std::uint64_t> progress_count = 0;

// A thread's empty polls since the process last made progress. A helper thread that polls now and
// then, perhaps under a lock, must not be put to sleep for the polls of another.
struct Streak {
  std::uint64_t events = 0;  // the progress count plus the notices, when it began
  unsigned polls = 0;        // in this round
  // On the wall clock; 0 until the first round has ended.
  std::int64_t idle_since_ns = 0;
  std::int64_t round_began_ns = 0;
};
[[gnu::tls_model("initial-exec")]] thread_local Streak streak;

// Yielding is quickest, except on a busy machine, where it gives away a whole time slice. After two
// such losses in a row the program sleeps at once for a while.
bool yielding_pays(std::int64_t now) {
  constexpr std::int64_t kLostSliceNs = 700'000;
  constexpr int kSleepsAfterLoss = 1000;
  static std::atomic<int> sleeps_left = 0;
  static std::atomic<std::int64_t> last_loss = 0;
  if (sleeps_left > 0) {
    --sleeps_left;
    return false;
  }
  sched_yield();
  if (const std::int64_t lost = wall_ns(CLOCK_MONOTONIC) - now;
      lost > kLostSliceNs && now - last_loss.exchange(now + lost) < lost) {
    sleeps_left = kSleepsAfterLoss;
  }
  return true;
}

void end_round(unsigned polls) {
  const std::int64_t now = wall_ns(CLOCK_MONOTONIC);
  const bool is_first = streak.idle_since_ns == 0;
  const std::int64_t began = is_first ? streak.idle_since_ns = now : streak.round_began_ns;
  const std::int64_t idle = now - streak.idle_since_ns;
  if (is_first || now - began > polls * kLongestPollNs) {
    sched_yield();
  } else if ((idle > kSpinNs || !yielding_pays(now)) &&
             sleep_until_news(std::min(idle / 4, kLongestSleepNs))) {
    return note_progress();
  }
  // A program that waits for a timeout must see its clock move, once no other holds the fabric.
  if (traps_time_stamp_counter() && idle > kSilenceNs && fabric_has_been_free_for(kSilenceNs)) {
    program_waited(wall_ns(CLOCK_MONOTONIC) - began);
  }
  streak.round_began_ns = wall_ns(CLOCK_MONOTONIC);
}

}  // namespace

void note_empty_poll(std::uint64_t notices) {
  program_found_no_completion();
  if (const std::uint64_t events = progress_count + notices; events != streak.events) {
    streak = {events};
  }
  if (const unsigned polls = ++streak.polls; polls >= kLeastPollsInRound + 2 * completion_queues) {
    streak.polls = 0;
    report_idle(notices);
    end_round(polls);
  }
}

void note_progress() {
  progress_count.fetch_add(1, std::memory_order_relaxed);
}

void note_completion_queues(int added) {
  completion_queues += added;
}

}  // namespace verbena::preload
