#pragma once

#include "verbena/firmware/wire/ip.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::offload {

// What firmware tells an uplink. Ethernet needs only the address.
struct UplinkSetup {
  Ipv4Address address{};
  PortNumber port{};
  // Of the IPoIB broadcast group.
  Gid group;
  Lid mlid{};
  PKey pkey{};
  std::uint32_t qkey = 0;
  Sl sl{};
  Mtu mtu = Mtu::k2048;
};

// The way out for a card's IP and ARP packets: IPoIB through the fabric, or Ethernet.
class Uplink {
 public:
  // Packets of different lanes do not wait for each other.
  enum class Lane : std::uint8_t {};
  static constexpr unsigned kLanes = 16;

  // It is called only from the uplink's own events.
  class Client {
   public:
    // `latency` is for measurement only: the time since the packet began to leave its sender, as
    // far as the uplink knows it.
    virtual void packet_arrived(LinkAddress from, EtherType type, wire::ConstBytes packet,
                                Picoseconds latency) = 0;
    virtual void room_returned(Lane lane) = 0;

   protected:
    ~Client() = default;
  };

  virtual ~Uplink() = default;

  void set_client(Client& client) { client_ = &client; }
  virtual void configure(const UplinkSetup& setup) = 0;
  // The largest IP packet.
  virtual unsigned mtu() const = 0;
  // What a configured delay adds to a round trip. TCP's first timeout allows for it.
  virtual Picoseconds added_round_trip() const { return {}; }
  virtual Lane lane_to(LinkAddress /*to*/) const { return {}; }
  // It queues only a few packets, so that the link's rate paces the sender.
  virtual bool has_room(Lane lane) const = 0;
  // Copies the packet. One without payload, such as an ACK, may be sent when there is no room.
  virtual void send(LinkAddress to, EtherType type, wire::ConstBytes packet) = 0;

 protected:
  Client* client_ = nullptr;
};

}  // namespace verbena::offload
