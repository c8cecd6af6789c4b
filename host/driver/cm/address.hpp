#pragma once

#include <array>
#include <optional>

#include "verbena/firmware/wire/cm.hpp"
#include "verbena/host/driver/directory.hpp"

// IP addresses, and how the IP CM service and IPoIB carry them over InfiniBand.
namespace verbena::driver::cm {

enum class PortSpace : std::uint16_t { kIpoib = 0x002, kTcp = 0x106, kUdp = 0x111, kIb = 0x13F };

struct Address {
  enum class Family : std::uint8_t { kNone, kIpv4, kIpv6 };

  // From a sockaddr. It throws EINVAL if that is cut short, and EAFNOSUPPORT if it is not IP.
  static Address parse(wire::ConstBytes socket_address);
  // `room` is zeroed, and holds a sockaddr_in6.
  void store(wire::Bytes room) const;

  // Also of a v4-mapped IPv6 address.
  std::optional<Ipv4Address> ipv4() const;
  void set_ipv4(Ipv4Address address);
  bool is_wildcard() const;
  bool is_loopback() const;
  bool is_group() const;
  // The wildcard and the loopback address are the host itself.
  std::optional<Directory::Entry> host(const Directory& directory) const;

  Family family = Family::kNone;
  std::uint16_t port = 0;
  std::array<std::uint8_t, 16> bytes{};  // IPv4 is held v4-mapped
};

struct Ends {
  Address local;
  Address remote;
};

constexpr wire::cm::ServiceId service_id(PortSpace space, std::uint16_t port) {
  return wire::cm::ServiceId{std::uint64_t{raw(space)} << 16 | port};
}

using IpHeader = std::array<std::uint8_t, wire::cm::ip_header::kBytes>;
IpHeader ip_header_for(const Ends& ends);
// As the receiver of a request sees them. Nothing if the header is of an unknown version.
std::optional<Ends> ends_in(wire::ConstBytes ip_header, wire::cm::ServiceId service);

Gid broadcast_mgid(PKey pkey);
Gid mgid_for(const Address& group, PortSpace space, PKey pkey);

}  // namespace verbena::driver::cm
