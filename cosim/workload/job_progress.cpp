#include "verbena/cosim/workload/job_progress.hpp"

#include <fmt/core.h>

#include <utility>

namespace verbena::platform {
namespace {

template <class Id>
Id& id_in(std::vector<Id>& ids, JobProgress::Slot slot) {
  if (raw(slot) >= ids.size()) {
    ids.resize(raw(slot) + std::size_t{1});
  }
  return ids[raw(slot)];
}

}  // namespace

JobProgress::JobProgress(Platform& platform, const formats::Job& job, JobObserver& observer,
                         std::function<void()> on_end)
    : topology_(platform.topology()),
      job_(job),
      calendar_(platform.calendar()),
      observer_(observer),
      on_end_(std::move(on_end)),
      ids_(job.hosts.size()),
      ranks_left_(job.hosts.size()) {
  calendars_.reserve(job.hosts.size());
  for (const NodeIndex host : job.hosts) {
    calendars_.push_back(&platform.calendar(host));
  }
}

template <class Call>
void JobProgress::report(Rank rank, Call call) {
  calendars_[raw(rank)]->report([this, call](Picoseconds time) {
    if (!is_over()) {
      last_report_ = time;
      observer_.set_time(time);
      call(*this);
    }
  });
}

void JobProgress::posted(const JobObserver::Posting& posting, Slot message) {
  report(posting.from, [posting, message](JobProgress& job) {
    job.events_to_come_ += 2;
    id_in(job.ids_[raw(posting.from)].messages, message) = job.observer_.message_posted(posting);
  });
}

void JobProgress::issued(Rank from, Slot message) {
  report(from, [from, message](JobProgress& job) {
    job.observer_.message_issued(job.ids_[raw(from)].messages[raw(message)]);
  });
}

void JobProgress::acknowledged(Rank from, Slot message) {
  report(from, [from, message](JobProgress& job) {
    job.observer_.message_acknowledged(job.ids_[raw(from)].messages[raw(message)]);
    job.event_has_come();
  });
}

void JobProgress::received(Rank from, Rank to) {
  report(to, [from, to](JobProgress& job) {
    job.observer_.message_received(from, to);
    job.event_has_come();
  });
}

void JobProgress::timer_set(Rank rank, Slot timer) {
  report(rank, [rank, timer](JobProgress& job) {
    ++job.events_to_come_;
    id_in(job.ids_[raw(rank)].timers, timer) = job.observer_.timer_set(rank);
  });
}

void JobProgress::timer_expired(Rank rank, Slot timer) {
  report(rank, [rank, timer](JobProgress& job) {
    job.observer_.timer_expired(job.ids_[raw(rank)].timers[raw(timer)]);
    job.event_has_come();
  });
}

void JobProgress::rank_done(Rank rank) {
  report(rank, [rank](JobProgress& job) {
    job.observer_.rank_done(rank);
    if (--job.ranks_left_ == 0) {
      job.end(job.last_report_);
    }
  });
}

void JobProgress::message_failed(Rank from, Rank to, Failure failure) {
  report(from, [from, to, failure](JobProgress& job) {
    job.give_up(job.describe(from, to, failure), job.last_report_);
  });
}

std::string JobProgress::describe(Rank from, Rank to, Failure failure) const {
  const auto name_of = [this](Rank rank) {
    return fmt::format("rank {} ({})", raw(rank), topology_[job_.hosts[raw(rank)]].name);
  };
  switch (failure) {
    case Failure::kNotOnSubnet:
      return fmt::format("{} cannot reach {}, as they are not both on the subnet", name_of(from),
                         name_of(to));
    case Failure::kNoPath:
      return fmt::format("{} was granted no path to {}", name_of(from), name_of(to));
    case Failure::kRetriesExceeded:
      break;
  }
  return fmt::format("RC gave up a message from {} to {}", name_of(from), name_of(to));
}

void JobProgress::event_has_come() {
  if (--events_to_come_ == 0) {
    // What the program did about it comes later in this same delivery of reports.
    calendar_.at<&JobProgress::check_for_idleness>(calendar_.now(), this);
  }
}

void JobProgress::started() {
  calendar_.report([this](Picoseconds time) {
    last_report_ = time;
    check_for_idleness();
  });
}

void JobProgress::check_for_idleness() {
  if (events_to_come_ == 0) {
    give_up("its ranks wait, with no message under way and nothing to compute", last_report_);
  }
}

void JobProgress::give_up(const std::string& cause, Picoseconds time) {
  if (!is_over()) {
    stall_cause_ = cause;
    end(time);
  }
}

void JobProgress::end(Picoseconds time) {
  ended_at_ = time;
  on_end_();
}

}  // namespace verbena::platform
