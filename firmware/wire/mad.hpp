#pragma once

#include <array>
#include <cstdint>

#include "verbena/firmware/wire/field.hpp"
#include "verbena/firmware/wire/ids.hpp"

// Management datagrams: the common header and that of subnet management packets (SMPs).
namespace verbena::wire {

inline constexpr unsigned kMadBytes = 256;
using Mad = std::array<std::uint8_t, kMadBytes>;

inline constexpr std::uint32_t kGeneralServicesQKey = 0x8001'0000;

// The far end of a MAD: where it is going, or where it came from.
struct MadAddress {
  Lid lid = kPermissiveLid;
  Qpn qp = kSubnetManagementQp;
  Sl sl{};
  std::uint16_t pkey_index = 0;
  std::uint8_t path_bits = 0;  // which of the near end's LIDs, under an LMC
};

enum class MadClass : std::uint8_t {
  kLidRouted = 0x01,
  kSubnetAdministration = 0x03,
  kPerformance = 0x04,
  kCommunication = 0x07,
  kCongestion = 0x21,
  kDirectedRoute = 0x81
};

constexpr bool is_subnet_management(MadClass mad_class) {
  return mad_class == MadClass::kLidRouted || mad_class == MadClass::kDirectedRoute;
}

enum class Method : std::uint8_t {
  kGet = 0x01,
  kSet = 0x02,
  kSend = 0x03,
  kTrap = 0x05,
  kReport = 0x06,
  kTrapRepress = 0x07,
  kGetTable = 0x12,
  kDelete = 0x15,
  kGetResponse = 0x81,
  kGetTableResponse = 0x92,
  kDeleteResponse = 0x95
};

constexpr bool is_response(Method method) {
  return (raw(method) & 0x80) != 0 || method == Method::kTrapRepress;
}

enum class MadStatus : std::uint16_t {
  kOk = 0,
  kBusy = 1,
  kBadVersion = 1 << 2,
  kUnsupportedMethod = 2 << 2,
  kUnsupportedAttribute = 3 << 2,
  kInvalidValue = 7 << 2
};

// Ids mean something only within a class; each class's header names its own.
enum class AttributeId : std::uint16_t {};

namespace mad {
inline constexpr unsigned kHeaderBytes = 24;
inline constexpr Field<> kBaseVersion{0, 8};
inline constexpr Field<MadClass> kClass{8, 8};
inline constexpr Field<> kClassVersion{16, 8};
inline constexpr Field<Method> kMethod{24, 8};
inline constexpr Field<MadStatus> kStatus{33, 15};  // less the top bit, an SMP's direction
inline constexpr Field<std::uint64_t> kTransactionId{64, 64};
inline constexpr Field<AttributeId> kAttribute{128, 16};
inline constexpr Field<> kModifier{160, 32};
}  // namespace mad

// The header of the reliable multi-packet protocol, which follows the common one in some classes.
namespace rmpp {
enum class Type : std::uint8_t { kData = 1, kAck, kStop, kAbort };
inline constexpr unsigned kPayloadOffset = 36;
inline constexpr Field<> kVersion{192, 8};
inline constexpr Field<Type> kType{200, 8};
inline constexpr Field<> kResponseTime{208, 5};
inline constexpr Field<bool> kLast{213, 1};
inline constexpr Field<bool> kFirst{214, 1};
inline constexpr Field<bool> kActive{215, 1};
inline constexpr Field<> kStatus{216, 8};
inline constexpr Field<> kSegment{224, 32};
inline constexpr Field<> kPayloadBytes{256, 32};  // of data
inline constexpr Field<> kWindowEnd{256, 32};     // of an ACK
}  // namespace rmpp

namespace smp {
inline constexpr unsigned kMaxHops = 63;
inline constexpr unsigned kDataOffset = 64;
inline constexpr unsigned kDataBytes = 64;

inline constexpr Field<bool> kReturning{32, 1};
inline constexpr Field<> kHopPointer{48, 8};
inline constexpr Field<> kHopCount{56, 8};
inline constexpr Field<std::uint64_t> kMKey{192, 64};
inline constexpr Field<Lid> kDrSlid{256, 16};
inline constexpr Field<Lid> kDrDlid{272, 16};
inline constexpr Field<PortNumber> kInitialPath{1024, 8};  // by hop, from 1
inline constexpr Field<PortNumber> kReturnPath{1536, 8};

constexpr Bytes data(Mad& mad) {
  return Bytes(mad).subspan(kDataOffset, kDataBytes);
}
constexpr ConstBytes data(const Mad& mad) {
  return ConstBytes(mad).subspan(kDataOffset, kDataBytes);
}
}  // namespace smp

}  // namespace verbena::wire
