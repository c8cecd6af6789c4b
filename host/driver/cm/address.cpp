#include "verbena/host/driver/cm/address.hpp"

#include <netinet/in.h>

#include <cerrno>
#include <cstddef>
#include <cstring>

#include "verbena/host/driver/file.hpp"

namespace verbena::driver::cm {
namespace {

using wire::Bytes;
using wire::ConstBytes;
using wire::Field;
using enum Address::Family;
namespace header = wire::cm::ip_header;

// Of an address's 16 bytes.
constexpr Field<std::uint64_t> kUpperHalf{0, 64};
constexpr Field<std::uint64_t> kLowerHalf{64, 64};
constexpr Field<> kMappedMark{64, 32};
constexpr Field<Ipv4Address> kIpv4Part{96, 32};
constexpr std::uint32_t kMapped = 0xFFFF;

// Of a sockaddr.
constexpr Field<std::uint16_t> kSocketPort{offsetof(sockaddr_in, sin_port) * 8, 16};
constexpr Field<Ipv4Address> kSocketIpv4{offsetof(sockaddr_in, sin_addr) * 8, 32};
constexpr std::size_t kSocketIpv6Offset = offsetof(sockaddr_in6, sin6_addr);

// RFC 4391: link-local scope, a signature, then the P_Key.
constexpr std::uint64_t mgid_prefix(std::uint16_t signature, PKey pkey) {
  return std::uint64_t{0xFF12} << 48 | std::uint64_t{signature} << 32 |
         std::uint64_t{raw(pkey)} << 16;
}
constexpr std::uint16_t kIpv4Signature = 0x401B;
constexpr std::uint16_t kIpv6Signature = 0x601B;

}  // namespace

Address Address::parse(ConstBytes socket_address) {
  sa_family_t socket_family = AF_UNSPEC;
  if (socket_address.size() < sizeof(sockaddr_in)) {
    throw FileError(EINVAL);
  }
  std::memcpy(&socket_family, socket_address.data(), sizeof socket_family);
  Address address{.port = kSocketPort.get(socket_address)};
  if (socket_family == AF_INET) {
    address.family = kIpv4;
    address.set_ipv4(kSocketIpv4.get(socket_address));
  } else if (socket_family == AF_INET6 && socket_address.size() >= sizeof(sockaddr_in6)) {
    address.family = kIpv6;
    std::memcpy(address.bytes.data(), &socket_address[kSocketIpv6Offset], address.bytes.size());
  } else if (socket_family != AF_UNSPEC) {
    throw FileError(socket_family == AF_INET6 ? EINVAL : EAFNOSUPPORT);
  }
  return address;
}

void Address::store(Bytes room) const {
  if (family == kNone) {
    return;
  }
  const sa_family_t socket_family = family == kIpv4 ? AF_INET : AF_INET6;
  std::memcpy(room.data(), &socket_family, sizeof socket_family);
  kSocketPort.set(room, port);
  if (family == kIpv4) {
    kSocketIpv4.set(room, kIpv4Part.get(bytes));
  } else {
    std::ranges::copy(bytes, &room[kSocketIpv6Offset]);
  }
}

std::optional<Ipv4Address> Address::ipv4() const {
  const bool mapped = kUpperHalf.get(bytes) == 0 && kMappedMark.get(bytes) == kMapped;
  return mapped ? std::optional(kIpv4Part.get(bytes)) : std::nullopt;
}

void Address::set_ipv4(Ipv4Address address) {
  bytes = {};
  kMappedMark.set(bytes, kMapped);
  kIpv4Part.set(bytes, address);
}

bool Address::is_wildcard() const {
  return ipv4() == Ipv4Address{INADDR_ANY} || bytes == decltype(bytes){};
}

bool Address::is_loopback() const {
  return ipv4() == Ipv4Address{INADDR_LOOPBACK} ||
         (kUpperHalf.get(bytes) == 0 && kLowerHalf.get(bytes) == 1);
}

bool Address::is_group() const {
  const std::optional<Ipv4Address> address = ipv4();
  return address ? IN_MULTICAST(raw(*address)) : bytes.front() == 0xFF;
}

std::optional<Directory::Entry> Address::host(const Directory& directory) const {
  if (is_wildcard() || is_loopback()) {
    return directory.self();
  }
  const std::optional<Ipv4Address> address = ipv4();
  return address ? directory.find(*address) : std::nullopt;
}

IpHeader ip_header_for(const Ends& ends) {
  const bool is_ipv4 = ends.remote.ipv4().has_value();
  IpHeader bytes{};
  header::kIpVersion.set(bytes, is_ipv4 ? 4 : 6);
  header::kSourcePort.set(bytes, ends.local.port);
  const auto put = [&](const Address& address, unsigned offset) {
    std::ranges::copy(address.bytes, &bytes[offset]);
    if (is_ipv4) {
      kMappedMark.set(Bytes(bytes).subspan(offset), 0);
    }
  };
  put(ends.local, header::kSourceOffset);
  put(ends.remote, header::kDestinationOffset);
  return bytes;
}

std::optional<Ends> ends_in(ConstBytes ip_header, wire::cm::ServiceId service) {
  const unsigned version = header::kIpVersion.get(ip_header);
  if (header::kVersion.get(ip_header) != 0 || (version != 4 && version != 6)) {
    return std::nullopt;
  }
  const auto take = [&](unsigned offset, std::uint16_t port) {
    Address address{version == 4 ? kIpv4 : kIpv6, port};
    std::memcpy(address.bytes.data(), &ip_header[offset], address.bytes.size());
    if (version == 4) {
      address.set_ipv4(kIpv4Part.get(address.bytes));
    }
    return address;
  };
  return Ends{take(header::kDestinationOffset, static_cast<std::uint16_t>(service)),
              take(header::kSourceOffset, header::kSourcePort.get(ip_header))};
}

Gid broadcast_mgid(PKey pkey) {
  return {mgid_prefix(kIpv4Signature, pkey), Guid{INADDR_BROADCAST}};
}

Gid mgid_for(const Address& group, PortSpace space, PKey pkey) {
  constexpr std::uint32_t kAssignedMask = 0xFFF0'FFFF;
  constexpr std::uint32_t kAssignedBySa = 0xFF10'A01B;
  constexpr std::uint32_t kIpv4GroupBits = 0x0FFF'FFFF;
  // The UDP port space has signatures of its own, as its Q_Key is not IPoIB's.
  const auto prefix = [&](std::uint16_t signature) {
    const auto own = static_cast<std::uint16_t>((signature & 0xFF00) | 1);
    return mgid_prefix(space == PortSpace::kUdp ? own : signature, pkey);
  };
  const Gid whole = wire::GidField{0}.get(group.bytes);
  if (group.is_wildcard()) {
    return {};
  }
  if (const std::optional<Ipv4Address> address = group.ipv4()) {
    return {prefix(kIpv4Signature), Guid{raw(*address) & kIpv4GroupBits}};
  }
  if ((whole.prefix >> 32 & kAssignedMask) == kAssignedBySa) {
    return whole;
  }
  return {prefix(kIpv6Signature) | (whole.prefix & 0xFFFF), whole.guid};
}

}  // namespace verbena::driver::cm
