#pragma once

#include <memory>
#include <vector>

#include "verbena/rtl_models/chip/chip.hpp"
#include "verbena/rtl_models/nic/send_engine.hpp"
#include "verbena/rtl_models/transport/ring.hpp"

namespace verbena::chip {

// Takes packets from queue pairs to the ports. The QPs of one port and SL form a lane and take
// turns, a packet each. A lane makes its next packet just before the last has left, so that an ACK
// never finds a queue of data ahead of it.
class alignas(sim::kCacheLine) Scheduler {
 public:
  // For packets that a NIC sends to itself.
  class Loopback {
   public:
    virtual bool has_members(Lid group) const = 0;
    virtual void loop_back(sim::Packet& packet) = 0;

   protected:
    ~Loopback() = default;
  };

  struct alignas(sim::kCacheLine) Lane {
    PortNumber port{};
    Sl sl{};
    std::uint16_t input = 0;
    bool busy = false;  // an event or a staged packet will bring it back to serve()
    sim::Packet* waiting_for_bus = nullptr;
    QueuePair* served = nullptr;  // the QP whose packet is on its way out
    Ring<QueuePair*> ready;
    sim::PacketQueue released;  // by congestion control
  };

  Scheduler(sim::Context& context, Chip& chip, Tally& tally, SendEngine& sender,
            Loopback& loopback);

  sim::Context& context() { return context_; }
  link::Port& port(PortNumber number) const { return ports_[raw(number)]; }

  // The QP may have a packet to send.
  void wake(QueuePair& qp);
  // The same, for a QP that takes the turn which another has just passed up.
  void wake_first(QueuePair& qp);
  void send_ack(link::Port& port, sim::Packet& packet);

  // A packet that it staged is out of the way at `end`.
  static void packet_gone(sim::Calendar& calendar, const sim::Packet& packet, Picoseconds end);
  void packet_refused(const link::Port& port, const sim::Packet& packet);

 private:
  // A port serves its inputs round robin. ACKs use several in rotation, so that a burst of them
  // leaves together and not one for each packet of data.
  static constexpr unsigned kAckInputs = 16;

  Lane& open_lane(const QueuePair& qp);
  void prefetch_for_serve(sim::PrefetchStep step, const Lane* lane) const;
  void serve(Lane* lane);
  void start(Lane& lane, sim::Packet& packet);
  void release(sim::Packet* packet);
  void stage(Lane* lane);
  void serve_at(Lane& lane, Picoseconds time);

  sim::Context& context_;
  link::Port* ports_;  // the chip's, by number
  Tally& tally_;
  SendEngine& sender_;
  Loopback& loopback_;
  std::uint16_t first_ack_input_;
  unsigned acks_ = 0;
  Lane* latest_lane_ = nullptr;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace verbena::chip
