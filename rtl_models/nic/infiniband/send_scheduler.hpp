#pragma once

#include <array>
#include <memory>
#include <vector>

#include "verbena/rtl_models/nic/infiniband/message_rate.hpp"
#include "verbena/rtl_models/nic/nic_resources.hpp"
#include "verbena/rtl_models/transport/queue_pair.hpp"

namespace verbena::chip {

// Takes packets from queue pairs to the ports. The QPs of one port and SL form a lane and take
// turns, a packet each, so a VL that cannot send stops only its own SLs. A lane makes its next
// packet as the last one ends, so an ACK never finds a queue of data ahead of it.
class SendScheduler final : public Scheduler, private PortClient {
 public:
  // For packets that a NIC sends to itself.
  class Loopback {
   public:
    virtual bool has_members(Lid group) const = 0;
    virtual void loop_back(sim::Packet& packet) = 0;

   protected:
    ~Loopback() = default;
  };

  SendScheduler(NicResources& nic, Loopback& loopback, bool fabric_reorders);

  void wake(QueuePair& qp) override;
  void send_acknowledgement(link::Port& port, sim::Packet& packet, QueuePair* waiter) override;

 private:
  friend struct NicPrefetcher;

  // ACKs use several of a port's inputs in rotation, so that a burst of them leaves together and
  // not one for each packet of data.
  static constexpr unsigned kAckInputs = 16;

  struct QpPacket {
    QueuePair* qp = nullptr;
    sim::Packet* packet = nullptr;
  };

  struct Lane {
    PortNumber port{};
    Sl sl{};
    std::uint16_t input = 0;
    bool busy = false;  // an event, or the packet in `current`, will bring it back to serve()
    QpPacket current;   // on its way out
    Picoseconds start;  // of that packet on the wire
    Picoseconds end;
    Ring<QueuePair*> ready;
    Ring<QpPacket> made;  // packets that congestion control or another lane has passed on
  };

  void packet_left(link::Port& port, const sim::Packet& packet, Picoseconds start, Picoseconds end,
                   bool refused) override;
  Lane& lane_of(PortNumber port, Sl sl);
  void activate(Lane& lane);
  void serve_at(Lane& lane, Picoseconds time);
  void serve(Lane* lane);
  void end_turn(Lane& lane);
  void rejoin(QueuePair* qp);
  void pass_to_lane(QpPacket made);
  void start(Lane& lane, QpPacket made);
  // Books a packet's DMA, and returns when the packet may leave.
  Picoseconds fetch(QpPacket made);
  void stage(Lane* lane);

  NicResources& nic_;
  Loopback& loopback_;
  Lane* latest_lane_ = nullptr;
  std::uint16_t first_ack_input_;
  unsigned acks_ = 0;
  MessageRate message_rate_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  Ring<QpPacket> waiting_acks_;  // those that may be coalesced
};

}  // namespace verbena::chip
