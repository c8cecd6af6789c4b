#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "verbena/cosim/analysis/findings.hpp"

namespace verbena::platform {
namespace {

constexpr std::size_t kMostRings = 8;

// An output VL of a switch that has packets waiting.
struct Waiter {
  PortRef port;
  Vl vl;
  const link::OutputLane* lane;
  std::uint32_t tolerance;  // it can send once no more than this is held in the buffer beyond it
  std::uint32_t held = 0;   // of that buffer, by packets that wait in stuck lanes
  bool stuck = true;
};

// A lane is stuck for good if packets in stuck lanes alone leave too little room in the buffer that
// it sends to. Starting from all lanes, this strikes out those for which that does not hold.
// Credits and packets under way play no part, so congestion is never taken for deadlock.
class WaitGraph {
 public:
  WaitGraph(const Platform& platform, std::span<const report::PortResult> ports) {
    for (const report::PortResult& result : ports) {
      if (platform.topology()[result.port.node].is_switch()) {
        add_port(platform, result.port);
      }
    }
    for (const Waiter& waiter : waiters_) {
      waiter.lane->for_each([this](const sim::Packet& packet) { count(packet, +1); });
    }
    for (std::size_t index = 0; index < waiters_.size(); ++index) {
      unsettled_.push_back(index);
    }
    while (!unsettled_.empty()) {
      Waiter& waiter = waiters_[unsettled_.back()];
      unsettled_.pop_back();
      if (waiter.stuck && waiter.held <= waiter.tolerance) {
        waiter.stuck = false;
        waiter.lane->for_each([this](const sim::Packet& packet) { count(packet, -1); });
      }
    }
  }

  // Each stuck lane waits for another, so following them always ends in a ring.
  std::vector<std::vector<Waiter>> rings() const {
    std::vector<std::optional<std::size_t>> waits_for(waiters_.size());
    for (std::size_t index = 0; index < waiters_.size(); ++index) {
      waiters_[index].lane->for_each([&](const sim::Packet& packet) {
        const auto feeder = feeder_of(packet);
        if (feeder && waiters_[*feeder].stuck && waiters_[index].stuck) {
          waits_for[*feeder] = index;
        }
      });
    }
    std::vector<std::vector<Waiter>> rings;
    std::vector<bool> seen(waiters_.size());
    for (std::size_t start = 0; start < waiters_.size(); ++start) {
      std::vector<std::size_t> path;
      std::size_t at = start;
      for (; waits_for[at] && !seen[at]; at = *waits_for[at]) {
        seen[at] = true;
        path.push_back(at);
      }
      if (auto step = std::ranges::find(path, at); step != path.end()) {
        for (auto& ring = rings.emplace_back(); step != path.end(); ++step) {
          ring.push_back(waiters_[*step]);
        }
      }
    }
    return rings;
  }

 private:
  void add_port(const Platform& platform, PortRef port) {
    const link::Port& beyond = platform.port(platform.peer(port).value_or(port));
    for (std::uint8_t vl = 0; const link::OutputLane& lane : platform.port(port).egress().lanes()) {
      if (!lane.empty()) {
        feeders_.emplace(std::pair(&beyond, Vl{vl}), waiters_.size());
        waiters_.push_back(
            {port, Vl{vl}, &lane,
             raw(beyond.buffer_capacity(Vl{vl})) - raw(blocks_for(lane.front().bytes))});
      }
      ++vl;
    }
  }

  // The lane that sends into the buffer where this packet lies.
  std::optional<std::size_t> feeder_of(const sim::Packet& packet) const {
    const auto feeder = feeders_.find({packet.hold.port, packet.hold.vl});
    return feeder == feeders_.end() ? std::nullopt : std::optional(feeder->second);
  }

  void count(const sim::Packet& packet, int change) {
    // Multicast copies share their room: the first takes it and the last frees it.
    if (const sim::Packet* original = packet.hold.original) {
      stuck_copies_[original] += change;
      if (stuck_copies_[original] != std::max(change, 0)) {
        return;
      }
    }
    if (const auto feeder = feeder_of(packet)) {
      waiters_[*feeder].held += change * packet.hold.blocks;
      if (change < 0) {
        unsettled_.push_back(*feeder);
      }
    }
  }

  std::vector<Waiter> waiters_;
  std::map<std::pair<const link::Port*, Vl>, std::size_t> feeders_;  // by the buffer they fill
  std::unordered_map<const sim::Packet*, int> stuck_copies_;
  std::vector<std::size_t> unsettled_;
};

}  // namespace

Findings find_deadlock(const Platform& platform, std::span<const report::PortResult> ports) {
  Findings findings;
  for (const std::vector<Waiter>& ring : WaitGraph(platform, ports).rings()) {
    report::Finding& finding =
        findings.emplace_back(report::Finding{.kind = "deadlock", .fails_run = true});
    for (const Waiter& waiter : ring) {
      finding.ports.push_back(waiter.port);
    }
    finding.text = fmt::format(
        "Ports {} form a credit loop on VL{}: each waits for room that only the next can free, so "
        "their traffic has stopped. Unicast routes from sm.routing = \"auto\" have no "
        "such loops.",
        fmt::join(port_names(platform.topology(), finding.ports), " -> "), raw(ring.front().vl));
    if (findings.size() == kMostRings) {
      break;
    }
  }
  return findings;
}

}  // namespace verbena::platform
