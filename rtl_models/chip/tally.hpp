#pragma once

#include <cstdint>

#include "verbena/rtl_models/link/drop_reason.hpp"
#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::chip {

// Hears what disturbs hosts' traffic at one chip. It only watches.
class FaultObserver {
 public:
  virtual void packet_lost(PortNumber port, link::DropReason reason, const sim::Packet& packet) = 0;
  // These two are for adapters only.
  virtual void link_went_down(PortNumber port) = 0;
  virtual void port_became_active(PortNumber port) = 0;

 protected:
  ~FaultObserver() = default;
};

// What became of hosts' data packets at one chip.
struct Tally {
  void count_drop(PortNumber port, link::DropReason reason, const sim::Packet& packet) {
    if (reason == link::DropReason::kNoMember) {
      ++unclaimed;
      return;
    }
    ++dropped;
    if (observer != nullptr) {
      observer->packet_lost(port, reason, packet);
    }
  }

  std::uint64_t sent = 0;
  std::uint64_t copied = 0;
  std::uint64_t delivered = 0;
  std::uint64_t data_hops = 0;
  std::uint64_t dropped = 0;
  std::uint64_t unclaimed = 0;  // multicast packets that had no member to reach
  std::uint64_t reordered = 0;
  FaultObserver* observer = nullptr;
};

}  // namespace verbena::chip
