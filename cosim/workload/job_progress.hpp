#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/workload/job_observer.hpp"

namespace verbena::platform {

// What is known of a job as a whole. Its ranks run on different threads, and each reports here what
// it does. On the kernel's thread, this then tells the observer and finds out when the job is over.
class JobProgress {
 public:
  // A rank's own number for one of its messages or timers, which it may use again after their end.
  enum class Slot : std::uint32_t {};
  using Rank = traffic::Rank;

  enum class Failure : std::uint8_t { kNotOnSubnet, kNoPath, kRetriesExceeded };

  // `on_end` is called when the job has finished or was given up.
  JobProgress(Platform& platform, const formats::Job& job, JobObserver& observer,
              std::function<void()> on_end);

  // From a rank's events. The program hears of each just afterwards.
  void posted(const JobObserver::Posting& posting, Slot message);
  void issued(Rank from, Slot message);
  void acknowledged(Rank from, Slot message);
  void received(Rank from, Rank to);
  void timer_set(Rank rank, Slot timer);
  void timer_expired(Rank rank, Slot timer);
  void rank_done(Rank rank);
  void message_failed(Rank from, Rank to, Failure failure);

  // These two only while no node runs. The first follows the start of the program.
  void started();
  // `cause` completes "Job NAME did not finish: ".
  void give_up(const std::string& cause, Picoseconds time);

  // Ranks may go on for up to sim::kReportDelay after ended_at().
  bool is_over() const { return ended_at_ != kNever; }
  Picoseconds ended_at() const { return ended_at_; }
  // Nothing unless it was given up.
  const std::optional<std::string>& stall_cause() const { return stall_cause_; }

 private:
  // The observer's ids, by slot.
  struct RankIds {
    std::vector<JobObserver::MessageId> messages;
    std::vector<JobObserver::TimerId> timers;
  };

  template <class Call>
  void report(Rank rank, Call call);
  void event_has_come();
  void check_for_idleness();
  std::string describe(Rank from, Rank to, Failure failure) const;
  void end(Picoseconds time);

  // The ranks read these.
  const formats::Topology& topology_;
  const formats::Job& job_;
  std::vector<const sim::Calendar*> calendars_;  // by rank
  Picoseconds ended_at_ = kNever;

  alignas(sim::kCacheLineBytes) sim::Calendar& calendar_;
  JobObserver& observer_;
  std::function<void()> on_end_;
  std::vector<RankIds> ids_;
  std::size_t ranks_left_;
  // Each message is still to be received and to be acknowledged, and each timer to expire.
  std::uint64_t events_to_come_ = 0;
  Picoseconds last_report_;
  std::optional<std::string> stall_cause_;
};

}  // namespace verbena::platform
