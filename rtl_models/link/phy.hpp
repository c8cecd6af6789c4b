#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "verbena/firmware/regs/port.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"
#include "verbena/rtl_models/sim/link_frame.hpp"

namespace verbena::link {

class Port;

// When a port acts on a frame. It is fixed when the fabric is built, so the other end of the cable
// may know it. Nothing takes effect sooner than the PHY's latency after its first byte: with the
// cable's delay, that is the lookahead between two nodes.
struct ReceiveTiming {
  // For packets, and for all that must stay in order with them.
  Picoseconds pipeline_end(Picoseconds head, Picoseconds tail) const {
    return std::max(head + Picoseconds{pipeline_ps}, cuts_through ? head : tail);
  }
  // For link packets that the transmitter acts on.
  Picoseconds phy_end(Picoseconds head, Picoseconds tail) const {
    return std::max(head + Picoseconds{phy_ps}, tail);
  }
  // Of any frame.
  Picoseconds earliest_effect(Picoseconds head) const { return phy_end(head, head); }

  const sim::EventAction* packet_action = nullptr;  // calls Ingress::packet_arrived()
  std::uint32_t pipeline_ps = 0;                    // includes the PHY's latency
  sim::InputId input{};
  std::uint16_t phy_ps = 0;
  bool cuts_through = false;  // or else it waits for a packet's tail
};

// A port's physical layer: it trains the link, knows its rate, and puts frames on the cable.
class Phy {
 public:
  // A rate that the link has trained to, and the bytes that the port had sent by then.
  struct Training {
    LinkRate rate;
    std::uint64_t bytes_sent_before;
  };

  Phy(Port& port, LinkRate best_rate, double overhead)
      : best_rate_(best_rate), overhead_(static_cast<float>(overhead)), port_(port) {}

  Picoseconds time_on_wire(std::uint32_t bytes) const {
    return {static_cast<std::int64_t>(std::uint64_t{bytes} * byte_time_ >> kByteTimeFraction)};
  }
  bool is_faster_than(const Phy& other) const { return byte_time_ < other.byte_time_; }
  // In order. A training that repeats the rate before it is left out.
  std::span<const Training> trainings() const { return trainings_; }
  LinkRate fastest_rate() const;
  // What a link of that rate leaves for frames.
  BitRate usable_rate(LinkRate rate) const {
    return {rate.data_rate().gigabits_per_second * (1.0 - overhead_)};
  }

  // From the cabling. With `direct_peer`, packets and flow control go past the TLM sockets, which
  // saves time and changes no result.
  void set_cable(Picoseconds delay, Port* direct_peer);
  void cable_pulled();

  // From firmware.
  void command(regs::port::PhyCommand command);
  void start_polling();

  // Each frame's first byte leaves at `start`.
  void send(sim::Packet& packet, Picoseconds start, Picoseconds end);
  void send(wire::FlowControl update, Picoseconds start, Picoseconds end);
  void send(sim::LinkFrame frame, Picoseconds start);

  // Link training, at the end of the receive pipeline.
  void poll_arrived(sim::LinkOffer offer);
  void reply_arrived(sim::LinkOffer offer);
  void signal_lost();

 private:
  friend struct Prefetcher;

  // Byte times are fixed-point, as those of FDR and of 12x links are no whole picoseconds.
  static constexpr unsigned kByteTimeFraction = 16;

  void poll();
  void send_offer(sim::LinkFrame::Kind kind);
  void train(sim::LinkOffer offer);
  void lose_link(PhysicalState next);

  std::vector<Training> trainings_;
  Picoseconds offers_void_until_;  // those were still in a cable that has been pulled
  LinkRate best_rate_;
  float overhead_;

  // What each packet needs comes last, next to the port's own.
  Port& port_;
  Port* direct_peer_ = nullptr;
  [[no_unique_address]] ReceiveTiming peer_timing_;  // the next member fills its padding
  std::optional<sim::PartitionId> peer_partition_;   // of a direct peer, unless it is this port's
  std::uint32_t cable_ps_ = 0;
  std::uint32_t byte_time_ = 0;
};

}  // namespace verbena::link
