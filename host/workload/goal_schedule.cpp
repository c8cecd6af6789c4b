#include "verbena/host/workload/goal_schedule.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <queue>
#include <set>
#include <string>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/workload/message_matcher.hpp"

namespace verbena::traffic {
namespace {

// One rank's way through its graph. A token is the index of an operation.
class GoalRank {
 public:
  GoalRank(const GoalSchedule& schedule, Rank rank, JobHosts& hosts)
      : schedule_(schedule),
        graph_(schedule.ranks[raw(rank)]),
        rank_(rank),
        hosts_(hosts),
        unmet_(graph_.dependency_counts()),
        unfinished_(graph_.operations.size()),
        matcher_(graph_.has_wildcards) {}

  void start() {
    if (unfinished_ == 0) {
      hosts_.rank_done(rank_);
    }
    for (std::uint32_t index = 0; index < unmet_.size(); ++index) {
      if (unmet_[index] == 0) {
        ready_.push(index);
      }
    }
    start_ready();
  }

  void issued(Token token) {
    --sending_;
    finish(index_of(token));
    start_ready();
  }

  void received(MessageMatcher::Envelope message) {
    if (const std::optional<Token> receive = matcher_.arrive(message)) {
      finish(index_of(*receive));
      start_ready();
    }
  }

  void calc_ended(Token token) {
    const std::uint32_t cpu = graph_.operations[index_of(token)].place;
    finish(index_of(token));
    const auto next = queued_calcs_.lower_bound(cpu);
    if (next != queued_calcs_.end() && next->first == cpu) {
      start_calc(queued_calcs_.extract(next).mapped());
    } else {
      busy_cpus_.erase(cpu);
    }
    start_ready();
  }

  bool is_done() const { return unfinished_ == 0; }

  std::string awaited() const {
    if (matcher_.posted_count() == 0) {
      return sending_ > 0 ? "a send to leave" : "a calc to end";
    }
    std::string text = "a message " + describe(matcher_.earliest_posted());
    if (matcher_.posted_count() > 1) {
      text += " and " + std::to_string(matcher_.posted_count() - 1) + " more";
    }
    if (matcher_.unexpected_count() > 0) {
      text += " (it holds " + std::to_string(matcher_.unexpected_count()) +
              " that no receive has matched, the first " +
              describe(matcher_.earliest_unexpected()) + ")";
    }
    return text;
  }

 private:
  static std::uint32_t index_of(Token token) { return static_cast<std::uint32_t>(token); }

  // In the file's order, which is then the order in which messages are matched.
  void start_ready() {
    while (!ready_.empty()) {
      const std::uint32_t index = ready_.top();
      ready_.pop();
      start_operation(index);
    }
  }

  void start_operation(std::uint32_t index) {
    const GoalSchedule::Operation& operation = graph_.operations[index];
    switch (operation.kind) {
      case GoalSchedule::Kind::kSend:
        ++sending_;
        hosts_.send(rank_, Rank{operation.place}, operation.amount, operation.tag, Token{index});
        release(index, true);
        break;
      case GoalSchedule::Kind::kReceive:
        release(index, true);
        if (matcher_.post({Rank{operation.place}, operation.tag}, Token{index})) {
          finish(index);
        }
        break;
      case GoalSchedule::Kind::kCalc:
        if (busy_cpus_.insert(operation.place).second) {
          start_calc(index);
        } else {
          queued_calcs_.emplace(operation.place, index);
        }
        break;
    }
  }

  void start_calc(std::uint32_t index) {
    const Picoseconds length =
        nanoseconds(static_cast<std::int64_t>(graph_.operations[index].amount));
    hosts_.set_timer(rank_, std::min(hosts_.now() + length, kNever), Token{index});
    release(index, true);
  }

  void finish(std::uint32_t index) {
    release(index, false);
    if (--unfinished_ == 0) {
      hosts_.rank_done(rank_);
    }
  }

  void release(std::uint32_t index, bool on_start) {
    for (const GoalSchedule::Dependent dependent : graph_.dependents_of(index)) {
      const std::uint32_t later = dependent.operation;
      if ((dependent.on_start != 0) == on_start && --unmet_[later] == 0) {
        ready_.push(later);
      }
    }
  }

  std::string describe(MessageMatcher::Envelope envelope) const {
    const std::string from = envelope.source == kAnySource
                                 ? "from any rank"
                                 : "from rank " + std::to_string(raw(envelope.source));
    if (envelope.tag == kAnyTag) {
      return from + " with any tag";
    }
    const std::uint32_t tag = raw(envelope.tag);
    return from + " with tag " +
           std::to_string(tag < GoalSchedule::kFirstLongTag
                              ? tag
                              : schedule_.long_tags[tag - GoalSchedule::kFirstLongTag]);
  }

  const GoalSchedule& schedule_;
  const GoalSchedule::RankGraph& graph_;
  Rank rank_;
  JobHosts& hosts_;
  std::vector<std::uint32_t> unmet_;  // dependencies, by operation
  std::size_t unfinished_;
  std::size_t sending_ = 0;
  std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready_;
  MessageMatcher matcher_;
  std::set<std::uint32_t> busy_cpus_;
  std::multimap<std::uint32_t, std::uint32_t> queued_calcs_;  // by CPU, then as they became ready
};

class GoalProgram final : public JobProgram {
 public:
  explicit GoalProgram(const GoalSchedule& schedule) : schedule_(schedule) {}

  void start(JobHosts& hosts) override {
    ranks_.reserve(schedule_.rank_count());
    for (std::uint32_t rank = 0; rank < schedule_.rank_count(); ++rank) {
      ranks_.emplace_back(schedule_, Rank{rank}, hosts).start();
    }
  }
  void issued(Rank from, Token token) override { ranks_[raw(from)].issued(token); }
  void received(Rank to, Rank from, std::uint64_t /*bytes*/, MessageTag tag) override {
    ranks_[raw(to)].received({from, tag});
  }
  void timer_expired(Rank rank, Token token) override { ranks_[raw(rank)].calc_ended(token); }

  std::vector<Wait> waits() const override {
    std::vector<Wait> all;
    for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
      if (!ranks_[rank].is_done()) {
        all.push_back({Rank{rank}, ranks_[rank].awaited()});
      }
    }
    return all;
  }

 private:
  const GoalSchedule& schedule_;
  std::vector<GoalRank> ranks_;
};

}  // namespace

std::span<const GoalSchedule::Dependent> GoalSchedule::RankGraph::dependents_of(
    std::uint32_t operation) const {
  const std::uint32_t begin = operation == 0 ? 0 : operations[operation - 1].dependents_end;
  return std::span(dependents).subspan(begin, operations[operation].dependents_end - begin);
}

std::vector<std::uint32_t> GoalSchedule::RankGraph::dependency_counts() const {
  std::vector<std::uint32_t> counts(operations.size());
  for (const Dependent dependent : dependents) {
    ++counts[dependent.operation];
  }
  return counts;
}

std::unique_ptr<JobProgram> GoalSchedule::make_program() const {
  return std::make_unique<GoalProgram>(*this);
}

}  // namespace verbena::traffic
