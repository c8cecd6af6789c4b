#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "verbena/cosim/analysis/causal_chain.hpp"
#include "verbena/cosim/analysis/link_bound.hpp"
#include "verbena/cosim/analysis/rank_timeline.hpp"
#include "verbena/cosim/analysis/route_probe.hpp"
#include "verbena/cosim/workload/job_observer.hpp"
#include "verbena/cosim/workload/slot_pool.hpp"

namespace verbena::platform {

// Measures one job, and follows its critical path: each message and timer carries the chain of
// events that led to it, and the last rank to be done ends the chain that counts.
class JobMeter final : public JobObserver {
 public:
  JobMeter(Platform& platform, RouteProbe& probe, const formats::Job& job, Picoseconds start);

  void set_time(Picoseconds time) override { now_ = time; }
  MessageId message_posted(const Posting& posting) override;
  void message_issued(MessageId id) override;
  void message_acknowledged(MessageId id) override;
  void message_received(traffic::Rank from, traffic::Rank to) override;
  TimerId timer_set(traffic::Rank rank) override;
  void timer_expired(TimerId id) override;
  void rank_done(traffic::Rank rank) override;

  std::uint64_t bytes_received() const { return bytes_; }
  // Call it once. The job finished, or was given up, at `end`.
  report::JobResult finish(Picoseconds end);

 private:
  struct Message {
    Posting posting;
    Picoseconds posted_at;
    CausalChain chain;  // up to then
    MessageId next{};   // between the same ranks
    std::uint8_t ends_open = 2;
  };

  struct Timer {
    traffic::Rank rank{};
    Picoseconds set_at;
    CausalChain chain;
  };

  // The messages to one rank that it has not received.
  struct Peer {
    MessageId oldest{};
    MessageId newest{};
    std::uint64_t count = 0;
    RouteProbe::Reading route;
    Picoseconds route_expires;
  };

  struct RankState {
    std::map<traffic::Rank, Peer> peers;
    BitRate link_rate;
    std::uint64_t bytes_sent = 0;
    bool is_done = false;
  };

  // What the program is being told of.
  enum class Cause : std::uint8_t { kInChain, kIssued, kReceived, kAcknowledged };

  void set_cause(Cause cause, MessageId id);
  void release(MessageId id);
  const CausalChain& chain_until_now();
  RouteProbe::Reading route_of(const Posting& posting);
  Picoseconds latency_after_sending(const Posting& posting, Picoseconds in_fabric) const;
  void add_bandwidths(report::JobResult& result) const;

  Platform& platform_;
  RouteProbe& probe_;
  const formats::Job& job_;
  Picoseconds start_;
  Picoseconds now_;
  std::vector<RankState> ranks_;
  SlotPool<MessageId, Message> messages_;
  SlotPool<TimerId, Timer> timers_;
  // Most events cause nothing, so a message's chain is extended only when it is asked for.
  Cause cause_ = Cause::kInChain;
  MessageId causing_message_{};
  CausalChain chain_;
  CausalChain critical_path_;
  traffic::Rank last_done_{};
  RankTimeline timeline_;
  LinkBound bound_;
  std::map<unsigned, report::SizeClass> sizes_;
  std::uint64_t bytes_ = 0;
  std::uint64_t message_count_ = 0;
};

}  // namespace verbena::platform
