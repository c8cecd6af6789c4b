#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <unordered_map>

#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::chip {

// Counts the packets that arrive after one that the same queue pair sent later.
class ReorderCounter {
 public:
  // Call it once for each arrival.
  bool is_late(const sim::Packet& packet) {
    longest_latency_ = std::max(longest_latency_, packet.tail_at - packet.sent_at);
    // A connection is known by its destination, as only a datagram names its source.
    const Qpn qp = packet.is_datagram() ? packet.source_qp : packet.destination_qp;
    Picoseconds& latest = latest_sent_[{packet.slid, qp, packet.tag}];
    if (packet.sent_at < latest) {
      ++late_[packet.tag];
      return true;
    }
    latest = packet.sent_at;
    if (latest_sent_.size() > room_) {
      forget_before(packet.tail_at - longest_latency_ * kLatenciesRemembered);
    }
    return false;
  }

  const std::unordered_map<TrafficTag, std::uint64_t>& late_by_tag() const { return late_; }

 private:
  // So that memory follows the packets in flight, and not the pairs of hosts.
  static constexpr std::int64_t kLatenciesRemembered = 4;

  void forget_before(Picoseconds time) {
    std::erase_if(latest_sent_, [time](const auto& entry) { return entry.second < time; });
    room_ = std::max(room_, latest_sent_.size() * 2);
  }

  std::map<std::tuple<Lid, Qpn, TrafficTag>, Picoseconds> latest_sent_;
  std::size_t room_ = 64;
  Picoseconds longest_latency_;
  std::unordered_map<TrafficTag, std::uint64_t> late_;
};

}  // namespace verbena::chip
