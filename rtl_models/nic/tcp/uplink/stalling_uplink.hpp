#pragma once

#include <bitset>
#include <deque>
#include <vector>

#include "verbena/rtl_models/blocks/block.hpp"
#include "verbena/rtl_models/nic/tcp/uplink/uplink.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::offload {

// Makes the cycles of the card's RTL blocks count. While one of them is busy, the packets that the
// card has made wait to leave, and those that arrive wait for the card.
// NOLINTNEXTLINE(misc-multiple-inheritance): one is an interface
class StallingUplink final : public Uplink, private Uplink::Client {
 public:
  // It becomes the client of `inner`.
  StallingUplink(sim::Calendar& calendar, Uplink& inner);

  void wait_for(const blocks::Block& block) { blocks_.push_back(&block); }

  void configure(const UplinkSetup& setup) override { inner_.configure(setup); }
  unsigned mtu() const override { return inner_.mtu(); }
  Picoseconds added_round_trip() const override { return inner_.added_round_trip(); }
  Lane lane_to(LinkAddress to) const override { return inner_.lane_to(to); }
  bool has_room(Lane lane) const override;
  void send(LinkAddress to, EtherType type, wire::ConstBytes packet) override;

 private:
  struct HeldPacket {
    LinkAddress address;
    EtherType type;
    std::vector<std::uint8_t> bytes;
    Picoseconds sent_at;  // of one that has arrived
  };

  void packet_arrived(LinkAddress from, EtherType type, wire::ConstBytes packet,
                      Picoseconds latency) override;
  void room_returned(Lane lane) override { client_->room_returned(lane); }
  Picoseconds busy_until() const;
  void wake_when_free();
  void blocks_freed();

  sim::Calendar& calendar_;
  Uplink& inner_;
  std::vector<const blocks::Block*> blocks_;
  std::deque<HeldPacket> leaving_;
  std::deque<HeldPacket> arriving_;
  mutable std::bitset<kLanes> refused_lanes_;  // has_room() was false for them because of a stall
  bool is_waking_ = false;
};

}  // namespace verbena::offload
