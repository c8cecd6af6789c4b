#pragma once

#include <compare>
#include <cstdint>

namespace verbena {

// The card's number for a TCP connection, and so its entry in TCB memory.
enum class Tid : std::uint16_t {};
// An entry in the card's table of next hops.
enum class L2tIndex : std::uint16_t {};

// These are numbers, not bytes in the wire's order.
enum class Ipv4Address : std::uint32_t {};
enum class TcpPort : std::uint16_t {};
// 48 bits. On Ethernet it is a MAC address; on IPoIB a LID, a QPN and an SL.
enum class LinkAddress : std::uint64_t {};
inline constexpr LinkAddress kBroadcastLinkAddress{0xFFFF'FFFF'FFFF};

enum class EtherType : std::uint16_t { kIpv4 = 0x0800, kArp = 0x0806 };

// A listener's has no peer.
struct FourTuple {
  Ipv4Address local_address{};
  Ipv4Address peer_address{};
  TcpPort local_port{};
  TcpPort peer_port{};

  auto operator<=>(const FourTuple&) const = default;
};

// Why a connection could not be made, or has ended. The values are those of a CPL message.
enum class OffloadStatus : std::uint8_t {
  kNone = 0,
  kTcamFull = 3,
  kReset = 20,
  kExists = 22,
  kArpMiss = 23,
  kBadSyn = 24,
  kConnectTimeout = 30,
  kTransmitTimeout = 31,
  kPersistTimeout = 32,
  kFinWait2Timeout = 33,
  kKeepaliveTimeout = 34,
  kAbortFailed = 42,
  kGeneralError = 99,  // such as a malformed request
};

}  // namespace verbena
