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

// The top three bits of an opcode.
enum class Service : std::uint8_t { kRc = 0x00, kUc = 0x20, kUd = 0x60 };

// The other five.
enum class Operation : std::uint8_t {
  kSendFirst,
  kSendMiddle,
  kSendLast,
  kSendLastImmediate,
  kSendOnly,
  kSendOnlyImmediate,
  kWriteFirst,
  kWriteMiddle,
  kWriteLast,
  kWriteLastImmediate,
  kWriteOnly,
  kWriteOnlyImmediate,
  kReadRequest,
  kReadResponseFirst,
  kReadResponseMiddle,
  kReadResponseLast,
  kReadResponseOnly,
  kAcknowledge,
  kAtomicAcknowledge,
  kCompareAndSwap,
  kFetchAndAdd,
  kSendLastInvalidate = 0x16,
  kSendOnlyInvalidate,
  kAtomicWrite = 0x1D
};

// Any service with any of its operations; these are the ones that code names.
enum class Opcode : std::uint8_t {
  kRcAcknowledge = 0x11,
  kUcSendFirst = 0x20,
  kUcSendMiddle = 0x21,
  kUcSendLast = 0x22,
  kUcSendOnly = 0x24,
  kUdSendOnly = 0x64,
  kCnp = 0x80  // a congestion notification
};

constexpr Opcode opcode_of(Service service, Operation operation) {
  return static_cast<Opcode>(raw(service) | raw(operation));
}
constexpr Service service_of(Opcode opcode) {
  return static_cast<Service>(raw(opcode) & 0xE0);
}
constexpr Operation operation_of(Opcode opcode) {
  return static_cast<Operation>(raw(opcode) & 0x1F);
}

template <Operation... Members>
constexpr bool is_one_of(Opcode opcode) {
  return (((1U << raw(Members)) | ...) >> raw(operation_of(opcode)) & 1U) != 0;
}

// Its IETH names a key for the responder to invalidate.
constexpr bool has_ieth(Opcode opcode) {
  return is_one_of<Operation::kSendLastInvalidate, Operation::kSendOnlyInvalidate>(opcode);
}
constexpr bool is_send(Opcode opcode) {
  return operation_of(opcode) <= Operation::kSendOnlyImmediate || has_ieth(opcode);
}
constexpr bool is_write(Opcode opcode) {
  return operation_of(opcode) >= Operation::kWriteFirst &&
         operation_of(opcode) <= Operation::kWriteOnlyImmediate;
}
constexpr bool is_atomic(Opcode opcode) {
  return is_one_of<Operation::kCompareAndSwap, Operation::kFetchAndAdd>(opcode);
}
constexpr bool is_response(Opcode opcode) {
  return operation_of(opcode) >= Operation::kReadResponseFirst &&
         operation_of(opcode) <= Operation::kAtomicAcknowledge;
}
constexpr bool is_acknowledgement(Opcode opcode) {
  return is_one_of<Operation::kAcknowledge, Operation::kAtomicAcknowledge>(opcode);
}
// These two are for requests.
constexpr bool starts_message(Opcode opcode) {
  using enum Operation;
  return !is_one_of<kSendMiddle, kSendLast, kSendLastImmediate, kWriteMiddle, kWriteLast,
                    kWriteLastImmediate, kSendLastInvalidate>(opcode);
}
constexpr bool ends_message(Opcode opcode) {
  using enum Operation;
  return !is_one_of<kSendFirst, kSendMiddle, kWriteFirst, kWriteMiddle>(opcode);
}
constexpr bool has_reth(Opcode opcode) {
  using enum Operation;
  return is_one_of<kWriteFirst, kWriteOnly, kWriteOnlyImmediate, kReadRequest, kAtomicWrite>(
      opcode);
}
constexpr bool has_aeth(Opcode opcode) {
  return is_response(opcode) && operation_of(opcode) != Operation::kReadResponseMiddle;
}
constexpr bool has_immediate(Opcode opcode) {
  using enum Operation;
  return is_one_of<kSendLastImmediate, kSendOnlyImmediate, kWriteLastImmediate,
                   kWriteOnlyImmediate>(opcode);
}

// Base transport header.
namespace bth {
inline constexpr unsigned kBytes = 12;
inline constexpr std::uint32_t kPsnMask = 0xFF'FFFF;
inline constexpr Field<Opcode> kOpcode{0, 8};
inline constexpr Field<bool> kSolicited{8, 1};
inline constexpr Field<bool> kMigrated{9, 1};
inline constexpr Field<> kPadBytes{10, 2};
inline constexpr Field<PKey> kPKey{16, 16};
inline constexpr Field<> kCongestion{32, 8};  // FECN, BECN and reserved bits
inline constexpr Field<Qpn> kDestinationQp{40, 24};
inline constexpr Field<bool> kAckRequest{64, 1};
inline constexpr Field<bool> kMayReorder{65, 1};  // reserved in the standard
inline constexpr Field<> kPsn{72, 24};
}  // namespace bth

// Datagram extended transport header.
namespace deth {
inline constexpr unsigned kBytes = 8;
inline constexpr Field<> kQKey{0, 32};
inline constexpr Field<Qpn> kSourceQp{40, 24};
}  // namespace deth

// RDMA extended transport header.
namespace reth {
inline constexpr unsigned kBytes = 16;
inline constexpr Field<std::uint64_t> kAddress{0, 64};
inline constexpr Field<> kKey{64, 32};
inline constexpr Field<> kLength{96, 32};
}  // namespace reth

namespace atomic_eth {
inline constexpr unsigned kBytes = 28;
inline constexpr Field<std::uint64_t> kAddress{0, 64};
inline constexpr Field<> kKey{64, 32};
inline constexpr Field<std::uint64_t> kSwapOrAdd{96, 64};
inline constexpr Field<std::uint64_t> kCompare{160, 64};
}  // namespace atomic_eth

// An RNR NAK has its timer in the low five bits, and our ACKs say there that they count no credits.
enum class Syndrome : std::uint8_t {
  kAck = 0x1F,
  kRnrNak = 0x20,
  kSequenceError = 0x60,
  kInvalidRequest = 0x61,
  kRemoteAccessError = 0x62,
  kRemoteOperationError = 0x63
};

// ACK extended transport header.
namespace aeth {
inline constexpr unsigned kBytes = 4;
inline constexpr unsigned kTimerMask = 0x1F;
inline constexpr Field<Syndrome> kSyndrome{0, 8};
inline constexpr Field<> kMsn{8, 24};
}  // namespace aeth

namespace atomic_ack_eth {
inline constexpr unsigned kBytes = 8;
inline constexpr Field<std::uint64_t> kOriginal{0, 64};
}  // namespace atomic_ack_eth

// Immediate data. An IETH has the same layout, and its value is a key.
namespace immdt {
inline constexpr unsigned kBytes = 4;
inline constexpr Field<> kValue{0, 32};
}  // namespace immdt

// What lies between the BTH and the payload.
constexpr std::uint32_t extended_header_bytes(Opcode opcode) {
  return (service_of(opcode) == Service::kUd ? deth::kBytes : 0) +
         (has_reth(opcode) ? reth::kBytes : 0) + (is_atomic(opcode) ? atomic_eth::kBytes : 0) +
         (has_aeth(opcode) ? aeth::kBytes : 0) +
         (operation_of(opcode) == Operation::kAtomicAcknowledge ? atomic_ack_eth::kBytes : 0) +
         (has_immediate(opcode) || has_ieth(opcode) ? immdt::kBytes : 0);
}

// The size of a packet of a plain send, from LRH to VCRC.
constexpr std::uint32_t packet_bytes(std::uint32_t payload_bytes, bool datagram, bool global) {
  return lrh::kBytes + (global ? grh::kBytes : 0) + bth::kBytes + (datagram ? deth::kBytes : 0) +
         (payload_bytes + 3) / 4 * 4 + kIcrcBytes + kVcrcBytes;
}

constexpr std::uint32_t largest_packet_bytes(std::uint32_t mtu_bytes) {
  return packet_bytes(mtu_bytes, false, true) + reth::kBytes + immdt::kBytes;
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
