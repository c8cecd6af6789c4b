#pragma once

#include <array>

#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/firmware/wire/sa.hpp"

// The headers of Ethernet, IPoIB (RFC 4391), ARP, IPv4 and TCP.
namespace verbena::wire {

namespace ethernet {
inline constexpr unsigned kBytes = 14;
inline constexpr unsigned kShortestFrame = 60;
inline constexpr Field<LinkAddress> kDestination{0, 48};
inline constexpr Field<LinkAddress> kSource{48, 48};
inline constexpr Field<EtherType> kType{96, 16};

// A locally administered one.
constexpr LinkAddress address_for(Ipv4Address address) {
  return LinkAddress{0x0200'0000'0000 | std::uint64_t{raw(address)}};
}
}  // namespace ethernet

namespace ipoib {
inline constexpr unsigned kBytes = 4;
inline constexpr Field<EtherType> kType{0, 16};
// Every NIC's. It lies below those of programs.
inline constexpr Qpn kQp{0xFFF};

// What a LinkAddress holds.
struct Hop {
  Lid lid{};
  Qpn qp{};
  Sl sl{};

  constexpr LinkAddress address() const {
    return LinkAddress{std::uint64_t{raw(lid)} << 32 | std::uint64_t{raw(qp)} << 8 | raw(sl)};
  }
  static constexpr Hop of(LinkAddress address) {
    return {static_cast<Lid>(raw(address) >> 32), static_cast<Qpn>(raw(address) >> 8 & 0xFF'FFFF),
            static_cast<Sl>(raw(address) & 0xF)};
  }
};
}  // namespace ipoib

namespace arp {
enum class Hardware : std::uint16_t { kEthernet = 1, kInfiniBand = 32 };
enum class Operation : std::uint16_t { kRequest = 1, kReply = 2 };

inline constexpr Field<Hardware> kHardware{0, 16};
inline constexpr Field<EtherType> kProtocol{16, 16};
inline constexpr Field<> kHardwareBytes{32, 8};
inline constexpr Field<> kProtocolBytes{40, 8};
inline constexpr Field<Operation> kOperation{48, 16};
// The sender's hardware address.
inline constexpr Field<LinkAddress> kSenderMac{64, 48};
inline constexpr Field<Qpn> kSenderQp{72, 24};
inline constexpr GidField kSenderGid{96};

// The rest, which moves with the length of a hardware address.
struct Layout {
  Hardware hardware;
  unsigned address_bytes;

  constexpr unsigned sender_offset() const { return 8; }
  constexpr unsigned target_offset() const { return 12 + address_bytes; }
  constexpr Field<Ipv4Address> sender() const { return {(8 + address_bytes) * 8, 32}; }
  constexpr Field<Ipv4Address> target() const { return {(12 + 2 * address_bytes) * 8, 32}; }
  constexpr unsigned bytes() const { return 16 + 2 * address_bytes; }
};
inline constexpr Layout kOnEthernet{Hardware::kEthernet, 6};
inline constexpr Layout kOnIpoib{Hardware::kInfiniBand, 20};
}  // namespace arp

namespace ipv4 {
inline constexpr unsigned kBytes = 20;
inline constexpr unsigned kTcp = 6;
inline constexpr Field<> kVersion{0, 4};
inline constexpr Field<> kHeaderWords{4, 4};
inline constexpr Field<> kDscp{8, 6};
inline constexpr Field<> kTotalBytes{16, 16};
inline constexpr Field<bool> kDontFragment{49, 1};
inline constexpr Field<> kMoreAndOffset{50, 14};
inline constexpr Field<> kTimeToLive{64, 8};
inline constexpr Field<> kProtocol{72, 8};
inline constexpr Field<> kChecksum{80, 16};
inline constexpr Field<Ipv4Address> kSource{96, 32};
inline constexpr Field<Ipv4Address> kDestination{128, 32};

// Neither "this network", nor multicast, nor what lies above that.
constexpr bool is_unicast(Ipv4Address address) {
  return raw(address) >> 24 != 0 && raw(address) >> 28 < 0xE;
}
}  // namespace ipv4

namespace tcp {
inline constexpr unsigned kBytes = 20;
inline constexpr Field<TcpPort> kSourcePort{0, 16};
inline constexpr Field<TcpPort> kDestinationPort{16, 16};
inline constexpr Field<> kSequence{32, 32};
inline constexpr Field<> kAcknowledgement{64, 32};
inline constexpr Field<> kHeaderWords{96, 4};
inline constexpr Field<bool> kAck{107, 1};
inline constexpr Field<bool> kPush{108, 1};
inline constexpr Field<bool> kReset{109, 1};
inline constexpr Field<bool> kSyn{110, 1};
inline constexpr Field<bool> kFin{111, 1};
inline constexpr Field<> kWindow{112, 16};
inline constexpr Field<> kChecksum{128, 16};

enum class Option : std::uint8_t {
  kEnd = 0,
  kNone = 1,
  kMss = 2,
  kWindowScale = 3,
  kSackPermitted = 4,
  kSack = 5,
  kTimestamps = 8
};

// The packet sizes that T_MAXSEG chooses among.
inline constexpr std::array<std::uint16_t, 16> kMtuTable{
    88, 252, 508, 576, 808, 1020, 1280, 1440, 1492, 1500, 2044, 2048, 4092, 4352, 8192, 9000};

// The place of the largest that is no larger, or else of the smallest.
constexpr unsigned mtu_index(unsigned mtu) {
  unsigned index = kMtuTable.size() - 1;
  for (; index > 0 && kMtuTable[index] > mtu; --index) {
  }
  return index;
}
}  // namespace tcp

}  // namespace verbena::wire
