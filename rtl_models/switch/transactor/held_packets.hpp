#pragma once

#include <deque>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "verbena/rtl_models/blocks/datapath/datapath_pins.hpp"
#include "verbena/rtl_models/link/port.hpp"

namespace verbena::datapath {

// A packet's bytes from the LRH to the ICRC.
using PacketBytes = std::shared_ptr<const std::vector<std::uint8_t>>;

// The packets that are inside a data path, by their tags. The RTL has only their bytes, and so
// their labels wait here. From what the RTL reports, it also shows the queues of each output to
// those who look for congestion and deadlocks.
class HeldPackets {
 public:
  struct Held {
    sim::Packet* packet;
    PacketBytes bytes;
    PortMask outputs = 0;  // that have yet to send or discard it; 0 until it is routed
  };

  explicit HeldPackets(std::span<link::Port> ports) : ports_(ports), outputs_(ports.size()) {}

  bool empty() const { return held_.empty(); }
  Tag add(sim::Packet& packet, PacketBytes bytes);
  // Null if no such packet is inside.
  Held* find(Tag tag);
  void remove(Tag tag);
  // Empties it.
  std::vector<sim::Packet*> take_all();

  void count_sent(unsigned port, Vl vl, std::uint32_t bytes);
  // Valid until a packet next moves.
  std::span<const link::OutputLane> lanes(unsigned port);

 private:
  struct Output {
    std::vector<std::uint64_t> bytes_sent;  // by VL
    std::vector<link::OutputLane> lanes;
  };

  void rebuild_lanes();

  std::span<link::Port> ports_;
  std::map<Tag, Held> held_;
  std::uint32_t next_tag_ = 0;
  std::vector<Output> outputs_;
  std::deque<sim::Packet> shown_;  // the copies that the lanes hold
  bool are_lanes_stale_ = true;
};

}  // namespace verbena::datapath
