#include "verbena/cosim/workload/stall_log.hpp"

#include <algorithm>
#include <tuple>

namespace verbena::platform {

void StallLog::start() {
  logs_.resize(calendar_.partition_count());
  for (PartitionLog& log : logs_) {
    log.senders.resize(watches_.size());
  }
}

void StallLog::log_latest(PartitionLog& log, TrafficTag tag) {
  if (Sender& sender = log.senders[raw(tag)]; sender.logged != sender.latest) {
    log.entries.push_back({tag, false, sender.logged = sender.latest});
  }
}

void StallLog::log_delivery(PartitionLog& log, TrafficTag tag) {
  log_latest(log, tag);
  Sender& sender = log.senders[raw(tag)];
  const bool ends_pause = calendar_.now() - sender.latest > StallWatch::kLongestPauseOfNoAccount;
  sender.latest = calendar_.now();
  if (ends_pause) {
    log_latest(log, tag);
  }
  merge_if_long(log.entries);
}

void StallLog::packet_lost(TrafficTag tag, Picoseconds time) {
  unmerged_.push_back({tag, true, time});
  merge_if_long(unmerged_);
}

// A merge visits every sender, so it waits for more entries than there are senders. Reports of
// losses are late, so it leaves the entries of the last moments.
void StallLog::merge_if_long(const std::vector<Entry>& entries) {
  constexpr std::size_t kLeastEntries = 4096;
  if (entries.size() > kLeastEntries + 2 * (watches_.size() + kept_by_last_merge_)) {
    calendar_.do_chore([this] { merge_until(calendar_.now() - sim::kReportDelay); });
  }
}

void StallLog::merge_until(Picoseconds time) {
  for (PartitionLog& log : logs_) {
    for (std::uint32_t tag = 0; tag < watches_.size(); ++tag) {
      log_latest(log, TrafficTag{tag});
    }
    unmerged_.insert(unmerged_.end(), log.entries.begin(), log.entries.end());
    log.entries.clear();
  }
  const auto ripe =
      std::ranges::partition(unmerged_, [time](const Entry& entry) { return entry.time >= time; });
  std::ranges::sort(ripe, {},
                    [](const Entry& entry) { return std::tuple(entry.time, entry.is_loss); });
  for (const Entry& entry : ripe) {
    StallWatch& watch = watches_[raw(entry.tag)];
    entry.is_loss ? watch.packet_lost(entry.time) : watch.packet_delivered(entry.time);
  }
  unmerged_.erase(ripe.begin(), ripe.end());
  kept_by_last_merge_ = unmerged_.size();
}

}  // namespace verbena::platform
