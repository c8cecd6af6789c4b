#pragma once

#include <vector>

#include "verbena/cosim/workload/stall_watch.hpp"
#include "verbena/firmware/wire/ids.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::platform {

// Feeds each sender's StallWatch. A watch needs losses and deliveries in the order of time, but a
// sender's packets arrive in any partition. So each partition logs them, and the logs are merged
// now and then. A delivery between two that are close together cannot matter, and is left out.
class StallLog {
 public:
  explicit StallLog(sim::Calendar& calendar) : calendar_(calendar) {}

  void add_sender(Picoseconds start) { watches_.emplace_back(start); }
  void start();

  // From the events of a host in that partition.
  void packet_delivered(sim::PartitionId partition, TrafficTag tag) {
    PartitionLog& log = logs_[raw(partition)];
    Sender& sender = log.senders[raw(tag)];
    const Picoseconds now = calendar_.now();
    if (now - sender.logged > StallWatch::kLongestPauseOfNoAccount) [[unlikely]] {
      log_delivery(log, tag);
    }
    sender.latest = now;
  }
  // From a report.
  void packet_lost(TrafficTag tag, Picoseconds time);

  // At the end of the run, before watch_of().
  void finish() { merge_until(kNever); }
  const StallWatch& watch_of(TrafficTag tag) const { return watches_[raw(tag)]; }

 private:
  struct Entry {
    TrafficTag tag;
    bool is_loss;
    Picoseconds time;
  };

  // The last delivery in one partition, and the last that is in its log.
  struct Sender {
    Picoseconds latest = Picoseconds{} - kNever;
    Picoseconds logged = latest;
  };

  struct alignas(sim::kCacheLineBytes) PartitionLog {
    std::vector<Sender> senders;
    std::vector<Entry> entries;
  };

  static void log_latest(PartitionLog& log, TrafficTag tag);
  void log_delivery(PartitionLog& log, TrafficTag tag);
  void merge_if_long(const std::vector<Entry>& entries);
  void merge_until(Picoseconds time);

  sim::Calendar& calendar_;
  std::vector<StallWatch> watches_;
  std::vector<PartitionLog> logs_;
  std::vector<Entry> unmerged_;  // losses, and deliveries that a loss may yet precede
  std::size_t kept_by_last_merge_ = 0;
};

}  // namespace verbena::platform
