#pragma once

#include <functional>
#include <unordered_map>

#include "verbena/firmware/wire/congestion.hpp"
#include "verbena/rtl_models/sim/context.hpp"

namespace verbena::chip {

// The way back to a packet's sender.
struct ReturnPath {
  PortNumber port{};
  Lid source{};
  Lid destination{};
  Sl sl{};
  PKey pkey{};
  Qpn source_qp{};

  static ReturnPath of(const sim::Packet& packet) {
    return {static_cast<PortNumber>(packet.input),
            packet.slid,
            packet.dlid,
            packet.sl,
            packet.pkey,
            packet.source_qp};
  }
};

// The receiver of the receiver-driven scheme: it measures and judges each source. A source costs
// nothing until one of its packets has a mark.
class SourceMeters {
 public:
  using Notify =
      std::function<void(const ReturnPath&, wire::congestion::Verdict, std::uint32_t receive_mbps)>;

  SourceMeters(sim::Calendar& calendar, Notify notify)
      : calendar_(calendar), notify_(std::move(notify)) {}

  void packet_arrived(const sim::Packet& packet);
  void forget(PortNumber port);

 private:
  static constexpr Picoseconds kPeriod = nanoseconds(8192);
  static constexpr Picoseconds kIdleLife = milliseconds(1);
  static constexpr std::size_t kCapacity = 1024;

  using Key = std::uint64_t;

  struct Period {
    std::uint32_t packets = 0;
    std::uint32_t bytes = 0;
    std::uint32_t with_fecn = 0;
    std::uint32_t stalled = 0;
    bool limited = false;
  };

  // A rate is taken between two arrivals, so it holds for less than a packet a period too.
  struct Meter {
    ReturnPath path;
    Picoseconds since;
    Picoseconds latest;
    Period period;
  };

  void judge(Key key);
  void forget_idle();

  sim::Calendar& calendar_;
  Notify notify_;
  std::unordered_map<Key, Meter> meters_;
  bool forgetting_ = false;  // forget_idle() is on the calendar
};

}  // namespace verbena::chip
