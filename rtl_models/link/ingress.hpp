#pragma once

#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter.hpp"
#include "verbena/rtl_models/link/phy.hpp"

namespace verbena::link {

// A port's receiving side. It turns each frame into an event at the time when the frame takes
// effect, checks packets, and accounts for the room that they take in the input buffer.
class Ingress {
 public:
  Ingress(Port& port, ReceiveTiming timing) : port_(port), timing_(timing) {
    set_prefetcher<nullptr>();
  }

  const ReceiveTiming& timing() const { return timing_; }
  // These two only before the cables are connected.
  template <auto ForPackets>
  void set_prefetcher() {
    timing_.packet_action =
        &sim::EventAction::of<&Ingress::packet_arrived, ForPackets, Ingress, sim::Packet*>();
  }
  void wait_for_tails() {
    timing_.cuts_through = false;
    timing_.pipeline_ps = timing_.phy_ps;
  }

  // A frame's first byte will arrive at `head`. This changes nothing that the node can see.
  void expect(const sim::LinkFrame& frame, Picoseconds head);
  // The same for flow control from a direct peer. It leaves out the events that would change
  // nothing.
  void expect_flow_control_directly(wire::FlowControl update, Picoseconds head, Picoseconds tail);
  // At the end of the receive pipeline.
  void packet_arrived(sim::Packet* packet);

  // For a switch's input. False for a packet whose P_Key it refuses, which it counts and reports.
  bool admits(const sim::Packet& packet);
  // Frees the room that a packet took, once its last copy has gone.
  static void release(const sim::BufferHold& hold, sim::PacketPool& pool);

 private:
  friend struct Prefetcher;

  void expect_limit(wire::FlowControl update, Picoseconds time);
  void expect_total(wire::FlowControl update, Picoseconds time);
  void limit_arrived(wire::FlowControl update);
  void total_arrived(wire::FlowControl update);
  void pass_on_when_charged(sim::Packet& packet);
  void pass_on(sim::Packet* packet);
  void damaged_packet_arrived(sim::Packet* packet);
  void damaged_flow_control_arrived(std::uint16_t bit_errors);
  void load_arrived(wire::LoadMessage message);
  void lose_packet(sim::Packet& packet, PortCounter reason);
  void ask_for_flow_control();

  Port& port_;
  ReceiveTiming timing_;
  // These tell expect_flow_control_directly() which events it may leave out.
  std::uint32_t limits_pending_ = 0;
  std::uint32_t damaged_packets_pending_ = 0;
  blocks::VlMask miscounted_vls_ = 0;  // have lost a packet since their last FCTBS
};

}  // namespace verbena::link
