#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "verbena/cosim/platform/platform.hpp"

namespace verbena::platform {

// Which output VLs have packets waiting at one instant, and which port blocks each. It reads only
// queues and counters, because asking a block for its credits would show in that block's RTL
// waveform.
class WaitSnapshot {
 public:
  struct Lane {
    PortRef port;
    const link::OutputLane* queue = nullptr;
    bool marks = false;    // its port has set FECN since the last look
    bool blocked = false;  // by a full buffer at the other end of its cable
    // Where following the fullest queues from a blocked lane ends. None in a credit loop.
    const Lane* root = nullptr;
    unsigned hops_to_root = 0;
  };

  explicit WaitSnapshot(Platform& platform);

  // The result is valid until simulated time advances.
  std::span<const Lane> take();

 private:
  struct PortWatch {
    const link::Port* port = nullptr;
    PortRef ref;
    Picoseconds seen_at;
    Picoseconds stalled_at = kNever;  // when it was last seen to have waited
    Picoseconds time_stalled;
    std::uint64_t marked_packets = 0;
    std::uint32_t first_lane = 0;  // with lane_count, its place in lanes_
    std::uint32_t lane_count = 0;
  };

  // The input buffer that a lane sends into.
  struct Buffer {
    Vl vl{};
    std::uint32_t full_at = 0;  // in blocks; 0 if the lane shows no sign of wanting credits
    std::uint32_t held = 0;
    std::uint32_t holder = 0;  // the lane that is being counted, and what it holds
    std::uint32_t held_by_holder = 0;
    std::uint32_t chief = 0;  // the lane that holds most
    std::uint32_t held_by_chief = 0;
  };

  void add_lanes(PortWatch& watch);
  Buffer* buffer_of(NodeIndex node, const sim::Packet& packet);
  void count_holdings(std::uint32_t lane);
  void find_roots();

  Platform& platform_;
  std::vector<PortWatch> ports_;
  std::vector<std::uint32_t> first_port_;  // by node
  std::vector<Lane> lanes_;
  std::vector<Buffer> buffers_;  // by lane
};

}  // namespace verbena::platform
