#pragma once

#include <array>

#include "verbena/rtl_models/nic/nic_resources.hpp"
#include "verbena/rtl_models/nic/tcp/uplink/uplink.hpp"

namespace verbena::chip {

// Carries the card's packets as IPoIB datagrams (RFC 4391). Each SL is a lane.
class IpoibUplink final : public offload::Uplink, private PortClient {
 public:
  explicit IpoibUplink(NicResources& nic);

  void configure(const offload::UplinkSetup& setup) override;
  unsigned mtu() const override { return bytes_of(setup_.mtu) - wire::ipoib::kBytes; }
  Lane lane_to(LinkAddress to) const override;
  bool has_room(Lane lane) const override { return waiting_[raw(lane)] < kDepth; }
  void send(LinkAddress to, EtherType type, wire::ConstBytes packet) override;

  // True if the packet is for this interface, or for its broadcast group.
  bool admits(const sim::Packet& packet) const;
  void receive(sim::Packet& packet);

 private:
  // The next packet is made while this many wait, so that the port never goes without.
  static constexpr unsigned kDepth = 2;
  // Past this, even ACKs are lost.
  static constexpr unsigned kMostWaiting = 4096;

  void packet_left(link::Port& port, const sim::Packet& packet, Picoseconds start, Picoseconds end,
                   bool refused) override;
  // The packet no longer takes up its lane from `time` on.
  void packet_gone(const sim::Packet& packet, Picoseconds time);
  void stage(sim::Packet* packet);
  void release(sim::Packet* packet);
  void make_room(Lane lane);
  void deliver(sim::Packet* packet);

  NicResources& nic_;
  sim::Context& context_;
  std::uint16_t first_input_;
  offload::UplinkSetup setup_;
  link::Port* port_ = nullptr;  // until firmware has set it up
  std::array<unsigned, kLanes> waiting_{};
  std::uint32_t psn_ = 0;
  Picoseconds loop_free_at_;  // for packets to itself
};

}  // namespace verbena::chip
