#pragma once

#include <cstddef>
#include <cstdint>

#include "verbena/firmware/wire/verbs.hpp"

// The headers of iWARP's three layers.
namespace verbena::wire {

// RFC 5044: the request and the reply that open a connection.
namespace mpa {
inline constexpr const char* kRequestKey = "MPA ID Req Frame";
inline constexpr const char* kReplyKey = "MPA ID Rep Frame";
inline constexpr std::size_t kKeyBytes = 16;
inline constexpr Field<bool> kWantsMarkers{128, 1};
inline constexpr Field<bool> kWantsCrc{129, 1};
inline constexpr Field<bool> kRejected{130, 1};
inline constexpr Field<bool> kEnhanced{131, 1};  // reserved in revision 1
inline constexpr Field<> kRevision{136, 8};
inline constexpr Field<> kPrivateLength{144, 16};
inline constexpr std::size_t kFrameBytes = 20;
inline constexpr std::size_t kMostPrivateBytes = 512;

// RFC 6581, 9: the start of an enhanced frame's private data.
namespace enhanced {
inline constexpr std::uint32_t kRevision = 2;
inline constexpr Field<bool> kPeerToPeer{0, 1};
inline constexpr Field<> kIrd{2, 14};
// The empty messages by which the initiator may say that it is ready to receive (RTR).
inline constexpr Field<bool> kWriteRtr{16, 1};
inline constexpr Field<bool> kReadRtr{17, 1};
inline constexpr Field<> kOrd{18, 14};
inline constexpr std::size_t kBytes = 4;
// An IRD or ORD that the programs settle themselves.
inline constexpr std::uint32_t kNotNegotiated = 0x3FFF;
}  // namespace enhanced
}  // namespace mpa

// RFC 5041.
namespace ddp {
enum class Queue : std::uint32_t { kSend, kReadRequest, kTerminate };

inline constexpr Field<bool> kTagged{0, 1};
inline constexpr Field<bool> kLast{1, 1};
inline constexpr Field<> kVersion{6, 2};

inline constexpr Field<MemoryKey> kStag{16, 32};
inline constexpr Field<std::uint64_t> kTaggedOffset{48, 64};
inline constexpr std::size_t kTaggedBytes = 14;

inline constexpr Field<Queue> kQueue{48, 32};
inline constexpr Field<> kMsn{80, 32};
inline constexpr Field<> kMessageOffset{112, 32};
inline constexpr std::size_t kUntaggedBytes = 18;

constexpr std::size_t header_bytes(ConstBytes header) {
  return kTagged.get(header) ? kTaggedBytes : kUntaggedBytes;
}

// Whether these bytes begin with a whole header.
constexpr bool has_header(ConstBytes bytes) {
  return !bytes.empty() && bytes.size() >= header_bytes(bytes);
}
}  // namespace ddp

// RFC 5040.
namespace rdmap {
enum class Operation : std::uint8_t {
  kWrite,
  kReadRequest,
  kReadResponse,
  kSend,
  kSendInvalidate,
  kSendSolicited,
  kSendSolicitedInvalidate,
  kTerminate
};

// A Terminate's layer, error type and error code.
enum class Cause : std::uint16_t {
  kLocalCatastrophe = 0x0000,
  // RDMAP: remote protection.
  kInvalidSourceStag = 0x0100,
  kSourceBounds = 0x0101,
  kAccessRights = 0x0102,
  kForeignSourceStag = 0x0103,
  kSourceWraps = 0x0104,
  kCannotInvalidate = 0x0109,
  // RDMAP: remote operation.
  kRdmapVersion = 0x0205,
  kUnexpectedOpcode = 0x0206,
  kBrokenStream = 0x0207,
  // DDP: tagged buffers.
  kInvalidStag = 0x1100,
  kBounds = 0x1101,
  kForeignStag = 0x1102,
  kWraps = 0x1103,
  kTaggedVersion = 0x1104,
  // DDP: untagged buffers.
  kInvalidQueue = 0x1201,
  kNoBuffer = 0x1202,
  kInvalidMsn = 0x1203,
  kInvalidOffset = 0x1204,
  kTooLong = 0x1205,
  kUntaggedVersion = 0x1206,
  // MPA.
  kBadCrc = 0x2002,
  kBadMarker = 0x2003,
};

// Of an STag or its range.
constexpr bool is_access_fault(Cause cause) {
  return (cause >= Cause::kInvalidSourceStag && cause <= Cause::kCannotInvalidate) ||
         (cause >= Cause::kInvalidStag && cause <= Cause::kWraps);
}

// Of a header, or of a message that its queue cannot take.
constexpr bool is_invalid_request(Cause cause) {
  return (cause >= Cause::kRdmapVersion && cause <= Cause::kBrokenStream) ||
         (cause >= Cause::kTaggedVersion && cause <= Cause::kUntaggedVersion);
}

// In the DDP header.
inline constexpr Field<> kVersion{8, 2};
inline constexpr Field<Operation> kOpcode{12, 4};

// These two follow it.
namespace read_request {
inline constexpr Field<MemoryKey> kSinkStag{0, 32};
inline constexpr Field<std::uint64_t> kSinkOffset{32, 64};
inline constexpr Field<> kLength{96, 32};
inline constexpr Field<MemoryKey> kSourceStag{128, 32};
inline constexpr Field<std::uint64_t> kSourceOffset{160, 64};
inline constexpr std::size_t kBytes = 28;
}  // namespace read_request

namespace terminate {
inline constexpr Field<Cause> kCause{0, 16};
inline constexpr Field<bool> kHasLength{16, 1};
inline constexpr Field<bool> kHasDdpHeader{17, 1};
inline constexpr Field<bool> kHasReadRequest{18, 1};
inline constexpr std::size_t kControlBytes = 4;
// Of the segment at fault, whose headers come next.
inline constexpr Field<> kSegmentLength{32, 16};
inline constexpr std::size_t kHeadersOffset = 6;
}  // namespace terminate
}  // namespace rdmap

}  // namespace verbena::wire
