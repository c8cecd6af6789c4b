#pragma once

#include <algorithm>

#include "verbena/firmware/wire/sa.hpp"

// Communication management: the messages that set up and end connections. Fields are placed from
// the start of the MAD.
namespace verbena::wire::cm {

inline constexpr unsigned kClassVersion = 2;

// Each end names a connection by an id of its own.
enum class CommId : std::uint32_t {};
enum class ServiceId : std::uint64_t {};

// The specification's tables count from the end of the common header.
constexpr unsigned at(unsigned byte, unsigned bit = 0) {
  return (mad::kHeaderBytes + byte) * 8 + bit;
}

// The rest of a message, which is its consumer's.
struct PrivateData {
  unsigned offset;

  constexpr unsigned size() const { return kMadBytes - offset / 8; }
  constexpr ConstBytes get(const Mad& mad) const { return ConstBytes(mad).last(size()); }
  // `data` must fit.
  constexpr void set(Mad& mad, ConstBytes data) const {
    std::ranges::copy(data, mad.begin() + offset / 8);
  }
};

// As the sender sees them. A request has only the first.
inline constexpr Field<CommId> kLocalId{at(0), 32};
inline constexpr Field<CommId> kRemoteId{at(4), 32};

// What an MRA or a REJ answers.
enum class Subject : std::uint8_t { kReq, kRep, kOther };
inline constexpr Field<Subject> kSubject{at(8), 2};

// Every time here is 4.096 us times 2 to the power of its field.
namespace req {
inline constexpr AttributeId kId{0x10};
enum class Transport : std::uint8_t { kRc, kUc };
inline constexpr Field<ServiceId> kServiceId{at(8), 64};
inline constexpr Field<Guid> kCaGuid{at(16), 64};
inline constexpr Field<Qpn> kQpn{at(32), 24};
inline constexpr Field<std::uint8_t> kResponderResources{at(35), 8};
inline constexpr Field<std::uint8_t> kInitiatorDepth{at(39), 8};
inline constexpr Field<> kRemoteResponseTimeout{at(43), 5};
inline constexpr Field<Transport> kTransport{at(43, 5), 2};
inline constexpr Field<bool> kFlowControl{at(43, 7), 1};
inline constexpr Field<> kStartingPsn{at(44), 24};
inline constexpr Field<> kLocalResponseTimeout{at(47), 5};
inline constexpr Field<std::uint8_t> kRetryCount{at(47, 5), 3};
inline constexpr Field<PKey> kPKey{at(48), 16};
inline constexpr Field<Mtu> kMtu{at(50), 4};
inline constexpr Field<std::uint8_t> kRnrRetryCount{at(50, 5), 3};
inline constexpr Field<> kMaxCmRetries{at(51), 4};
inline constexpr Field<bool> kSrq{at(51, 4), 1};
// The primary path.
inline constexpr Field<Lid> kLocalLid{at(52), 16};
inline constexpr Field<Lid> kRemoteLid{at(54), 16};
inline constexpr GidField kLocalGid{at(56)};
inline constexpr GidField kRemoteGid{at(72)};
inline constexpr Field<> kFlowLabel{at(88), 20};
inline constexpr Field<sa::Rate> kRate{at(91, 2), 6};
inline constexpr Field<> kTrafficClass{at(92), 8};
inline constexpr Field<> kHopLimit{at(93), 8};
inline constexpr Field<Sl> kSl{at(94), 4};
inline constexpr Field<bool> kSubnetLocal{at(94, 4), 1};
inline constexpr Field<std::uint8_t> kAckTimeout{at(95), 5};
inline constexpr PrivateData kPrivateData{at(140)};
}  // namespace req

// Message receipt acknowledgement: the answer will take a while.
namespace mra {
inline constexpr AttributeId kId{0x11};
inline constexpr Field<> kServiceTimeout{at(9), 5};
}  // namespace mra

namespace rej {
inline constexpr AttributeId kId{0x12};
enum class Reason : std::uint16_t {
  kTimeout = 4,
  kInvalidCommId = 6,
  kInvalidServiceId = 8,
  kInvalidTransport = 9,
  kInvalidGid = 12,
  kInvalidMtu = 26,
  kConsumer = 28,
  kVendorOptionUnsupported = 35
};
inline constexpr Field<> kInfoBytes{at(9), 7};
inline constexpr Field<Reason> kReason{at(10), 16};
inline constexpr Field<Guid> kCaGuid{at(12), 64};  // the information that goes with kTimeout
inline constexpr PrivateData kPrivateData{at(84)};
}  // namespace rej

namespace rep {
inline constexpr AttributeId kId{0x13};
inline constexpr Field<Qpn> kQpn{at(12), 24};
inline constexpr Field<> kStartingPsn{at(20), 24};
inline constexpr Field<std::uint8_t> kResponderResources{at(24), 8};
inline constexpr Field<std::uint8_t> kInitiatorDepth{at(25), 8};
inline constexpr Field<bool> kFlowControl{at(26, 7), 1};
inline constexpr Field<std::uint8_t> kRnrRetryCount{at(27), 3};
inline constexpr Field<bool> kSrq{at(27, 3), 1};
inline constexpr Field<Guid> kCaGuid{at(28), 64};
inline constexpr PrivateData kPrivateData{at(36)};
}  // namespace rep

namespace rtu {
inline constexpr AttributeId kId{0x14};
}  // namespace rtu

namespace dreq {
inline constexpr AttributeId kId{0x15};
inline constexpr Field<Qpn> kRemoteQpn{at(8), 24};
}  // namespace dreq

namespace drep {
inline constexpr AttributeId kId{0x16};
}  // namespace drep

// Service id resolution: which UD QP serves a service. Both messages have the asker's id as
// kLocalId.
namespace sidr_req {
inline constexpr AttributeId kId{0x17};
inline constexpr Field<PKey> kPKey{at(4), 16};
inline constexpr Field<ServiceId> kServiceId{at(8), 64};
inline constexpr PrivateData kPrivateData{at(16)};
}  // namespace sidr_req

namespace sidr_rep {
inline constexpr AttributeId kId{0x18};
enum class Status : std::uint8_t { kOk, kUnsupported, kRejected };
inline constexpr Field<Status> kStatus{at(4), 8};
inline constexpr Field<Qpn> kQpn{at(8), 24};
inline constexpr Field<ServiceId> kServiceId{at(12), 64};
inline constexpr Field<> kQKey{at(20), 32};
inline constexpr PrivateData kPrivateData{at(96)};
}  // namespace sidr_rep

// What the IP CM service puts first in a request's private data, placed from there. An IPv4
// address takes the last four of an address's bytes.
namespace ip_header {
inline constexpr unsigned kBytes = 36;
inline constexpr Field<> kVersion{0, 8};
inline constexpr Field<> kIpVersion{8, 4};
inline constexpr Field<std::uint16_t> kSourcePort{16, 16};
inline constexpr unsigned kSourceOffset = 4;
inline constexpr unsigned kDestinationOffset = 20;
}  // namespace ip_header

}  // namespace verbena::wire::cm
