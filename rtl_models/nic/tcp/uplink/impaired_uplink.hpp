#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <vector>

#include "verbena/rtl_models/nic/tcp/uplink/uplink.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::offload {

// The shares of IP packets to which each thing happens, and a delay for all.
struct Impairments {
  double loss = 0;
  double reorder = 0;
  double duplicate = 0;
  Picoseconds delay;

  bool operator==(const Impairments&) const = default;
};

// One direction of a bad network.
class ImpairedPath {
 public:
  // `latency` has grown by the packet's time in the path.
  using Exit = std::function<void(LinkAddress, wire::ConstBytes packet, Picoseconds latency)>;

  // A reordered packet lets up to so many pass, and waits no longer than this for them.
  static constexpr unsigned kMostOvertakers = 4;
  static constexpr Picoseconds kLongestHold = microseconds(100);

  ImpairedPath(sim::Calendar& calendar, const Impairments& impairments, std::uint64_t seed,
               Exit exit)
      : calendar_(calendar), impairments_(impairments), random_(seed), exit_(std::move(exit)) {}

  void carry(LinkAddress address, wire::ConstBytes packet, Picoseconds latency = {});
  Picoseconds delay() const { return impairments_.delay; }

 private:
  struct Packet {
    LinkAddress address;
    std::vector<std::uint8_t> bytes;
    Picoseconds sent_at;
  };
  struct Held {
    Packet packet;
    std::uint64_t until_passed;
    Picoseconds until;
  };

  bool happens(double share);
  void release_held();
  void forward(LinkAddress address, wire::ConstBytes packet, Picoseconds sent_at);
  void delay_ended();

  sim::Calendar& calendar_;
  Impairments impairments_;
  std::mt19937_64 random_;
  Exit exit_;
  std::uint64_t passed_ = 0;
  std::deque<Held> held_;
  std::deque<Packet> delayed_;
};

// An uplink whose IP packets are lost, reordered, duplicated and delayed. ARP is spared.
// NOLINTNEXTLINE(misc-multiple-inheritance): one is an interface
class ImpairedUplink final : public Uplink, private Uplink::Client {
 public:
  // Between two cards each impairs what arrives. Linux does not, so a TAP's card impairs both.
  enum class Ways : std::uint8_t { kArriving, kBoth };

  // It becomes the client of `inner`.
  ImpairedUplink(sim::Calendar& calendar, Uplink& inner, const Impairments& impairments,
                 std::uint64_t seed, Ways ways);

  void configure(const UplinkSetup& setup) override { inner_.configure(setup); }
  unsigned mtu() const override { return inner_.mtu(); }
  Picoseconds added_round_trip() const override { return arriving_.delay() * 2; }
  Lane lane_to(LinkAddress to) const override { return inner_.lane_to(to); }
  bool has_room(Lane lane) const override { return inner_.has_room(lane); }
  void send(LinkAddress to, EtherType type, wire::ConstBytes packet) override;

 private:
  void packet_arrived(LinkAddress from, EtherType type, wire::ConstBytes packet,
                      Picoseconds latency) override;
  void room_returned(Lane lane) override;
  void deliver(LinkAddress from, EtherType type, wire::ConstBytes packet, Picoseconds latency);

  Uplink& inner_;
  ImpairedPath arriving_;
  std::optional<ImpairedPath> leaving_;
};

}  // namespace verbena::offload
