#pragma once

#include <cstdint>

#include "verbena/firmware/wire/field.hpp"
#include "verbena/firmware/wire/ids.hpp"

// The headers of an InfiniBand packet, and the flow-control packet.
namespace verbena::wire {

inline constexpr unsigned kIcrcBytes = 4;
inline constexpr unsigned kVcrcBytes = 2;

enum class NextHeader : std::uint8_t { kBth = 2, kGrh = 3 };

// Local route header.
namespace lrh {
inline constexpr unsigned kBytes = 8;
inline constexpr Field<Vl> kVl{0, 4};
inline constexpr Field<Sl> kSl{8, 4};
inline constexpr Field<NextHeader> kNextHeader{14, 2};
inline constexpr Field<Lid> kDlid{16, 16};
inline constexpr Field<> kPacketWords{37, 11};  // LRH to ICRC
inline constexpr Field<Lid> kSlid{48, 16};
}  // namespace lrh

// Global route header.
namespace grh {
inline constexpr unsigned kBytes = 40;
inline constexpr std::uint32_t kIpVersion = 6;
inline constexpr std::uint32_t kBthFollows = 0x1B;
inline constexpr Field<> kVersion{0, 4};
inline constexpr Field<> kTrafficClass{4, 8};
inline constexpr Field<> kFlowLabel{12, 20};
inline constexpr Field<> kPayloadBytes{32, 16};  // BTH to ICRC
inline constexpr Field<> kNextHeader{48, 8};
inline constexpr Field<> kHopLimit{56, 8};
inline constexpr Field<std::uint64_t> kSourcePrefix{64, 64};
inline constexpr Field<Guid> kSourceGuid{128, 64};
inline constexpr Field<std::uint64_t> kDestinationPrefix{192, 64};
inline constexpr Field<Guid> kDestinationGuid{256, 64};
}  // namespace grh

enum class Opcode : std::uint8_t {
  kUcSendFirst = 0x20,
  kUcSendMiddle = 0x21,
  kUcSendLast = 0x22,
  kUcSendOnly = 0x24,
  kUdSendOnly = 0x64
};

// Base transport header.
namespace bth {
inline constexpr unsigned kBytes = 12;
inline constexpr std::uint32_t kPsnMask = 0xFF'FFFF;
inline constexpr Field<Opcode> kOpcode{0, 8};
inline constexpr Field<bool> kMigrated{9, 1};
inline constexpr Field<> kPadBytes{10, 2};
inline constexpr Field<PKey> kPKey{16, 16};
inline constexpr Field<> kCongestion{32, 8};  // FECN, BECN and reserved bits
inline constexpr Field<Qpn> kDestinationQp{40, 24};
inline constexpr Field<> kPsn{72, 24};
}  // namespace bth

// Datagram extended transport header.
namespace deth {
inline constexpr unsigned kBytes = 8;
inline constexpr Field<> kQKey{0, 32};
inline constexpr Field<Qpn> kSourceQp{40, 24};
}  // namespace deth

// The size of a packet, from LRH to VCRC.
constexpr std::uint32_t packet_bytes(std::uint32_t payload_bytes, bool datagram, bool global) {
  return lrh::kBytes + (global ? grh::kBytes : 0) + bth::kBytes + (datagram ? deth::kBytes : 0) +
         (payload_bytes + 3) / 4 * 4 + kIcrcBytes + kVcrcBytes;
}

struct FlowControl {
  Vl vl{};
  std::uint16_t fctbs = 0;  // total blocks sent on this VL
  std::uint16_t fccl = 0;   // the total up to which the other end may send

  constexpr bool operator==(const FlowControl&) const = default;
};

namespace flow_control {
inline constexpr unsigned kBytes = 6;  // its CRC included
inline constexpr std::uint32_t kCounterMask = 0xFFF;
inline constexpr std::uint32_t kMaxCredits = 2048;
inline constexpr Field<std::uint16_t> kFctbs{4, 12};
inline constexpr Field<Vl> kVl{16, 4};
inline constexpr Field<std::uint16_t> kFccl{20, 12};
}  // namespace flow_control

}  // namespace verbena::wire
