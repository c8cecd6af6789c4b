#pragma once

#include <compare>
#include <cstdint>

#include "verbena/firmware/wire/field.hpp"
#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/mad.hpp"

namespace verbena {

struct Gid {
  std::uint64_t prefix = 0;
  Guid guid{};

  constexpr auto operator<=>(const Gid&) const = default;
  constexpr bool is_multicast() const { return prefix >> 56 == 0xFF; }
};

// The ways of belonging to a multicast group. A port may hold several, one bit each.
enum class JoinState : std::uint8_t {
  kFullMember = 1,
  kNonMember = 2,
  kSendOnlyNonMember = 4,
  kSendOnlyFullMember = 8
};

}  // namespace verbena

// Subnet administration: its header and records. A record's fields are placed from its own start,
// and its `component`s are the bits by which a query says which of them count.
namespace verbena::wire {

struct GidField {
  unsigned offset;

  constexpr Gid get(ConstBytes bytes) const { return {prefix().get(bytes), guid().get(bytes)}; }
  constexpr void set(Bytes bytes, Gid gid) const {
    prefix().set(bytes, gid.prefix);
    guid().set(bytes, gid.guid);
  }

 private:
  constexpr Field<std::uint64_t> prefix() const { return {offset, 64}; }
  constexpr Field<Guid> guid() const { return {offset + 64, 64}; }
};

namespace sa {
using ComponentMask = std::uint64_t;

inline constexpr unsigned kClassVersion = 2;
inline constexpr unsigned kDataOffset = 56;
inline constexpr unsigned kDataBytes = kMadBytes - kDataOffset;

inline constexpr Field<std::uint64_t> kSmKey{288, 64};
inline constexpr Field<> kAttributeOffset{352, 16};  // from record to record, in units of 8 bytes
inline constexpr Field<ComponentMask> kComponentMask{384, 64};

inline constexpr MadStatus kNoResources{0x100};
inline constexpr MadStatus kInvalidRequest{0x200};
inline constexpr MadStatus kNoRecords{0x300};
inline constexpr MadStatus kTooManyRecords{0x400};
inline constexpr MadStatus kInvalidGid{0x500};
inline constexpr MadStatus kInsufficientComponents{0x600};

// How an MTU, rate or lifetime in a query bounds the one in the answer.
enum class Selector : std::uint8_t { kGreaterThan, kLessThan, kExactly, kBest };

// Named in Gb/s. The codes are not in the order of speed.
enum class Rate : std::uint8_t {
  k2point5 = 2,
  k10,
  k30,
  k5,
  k20,
  k40,
  k60,
  k80,
  k120,
  k14,
  k56,
  k112,
  k168,
  k25,
  k100,
  k200,
  k300,
  k28,
  k50,
  k400,
  k600,
  k800,
  k1200
};

// The rate that a code names, before line coding; 0 if it names none.
constexpr std::uint32_t nominal_mbps(Rate rate) {
  constexpr std::array<std::uint16_t, raw(Rate::k1200) + 1> kHalfGbps{
      0,   0,   5,  20,  60,  10,  40, 80,  120, 160,  240,  28,  112,
      224, 336, 50, 200, 400, 600, 56, 100, 800, 1200, 1600, 2400};
  return raw(rate) < kHalfGbps.size() ? kHalfGbps[raw(rate)] * 500U : 0;
}

// A link's rate as those codes count it. FDR10 passes for QDR, as it does in PortInfo.
constexpr std::uint32_t nominal_mbps(LinkRate link) {
  constexpr std::array<std::uint16_t, kLaneSpeeds.size()> kHalfGbps{5,  10,  20,  20, 28,
                                                                    50, 100, 200, 400};
  return raw(link.width) * kHalfGbps[raw(link.speed)] * 500U;
}

// A value and its selector, which share a byte and have neighbouring components.
template <class Value>
struct SelectedField {
  Field<Selector> selector;
  Field<Value> value;
  ComponentMask selector_component;
  ComponentMask value_component;

  constexpr SelectedField(unsigned offset, unsigned first_component)
      : selector{offset, 2},
        value{offset + 2, 6},
        selector_component(ComponentMask{1} << first_component),
        value_component(selector_component << 1) {}

  constexpr ComponentMask components() const { return selector_component | value_component; }
  constexpr void set_exactly(Bytes bytes, Value exact) const {
    selector.set(bytes, Selector::kExactly);
    value.set(bytes, exact);
  }
};

constexpr Bytes data(Mad& mad) {
  return Bytes(mad).subspan(kDataOffset);
}
constexpr ConstBytes data(const Mad& mad) {
  return ConstBytes(mad).subspan(kDataOffset);
}

namespace class_port_info {
inline constexpr AttributeId kId{0x01};
inline constexpr unsigned kBytes = 72;
inline constexpr Field<> kBaseVersion{0, 8};
inline constexpr Field<> kClassVersion{8, 8};
inline constexpr Field<> kCapabilityMask{16, 16};
inline constexpr Field<> kCapabilityMask2{32, 27};
inline constexpr Field<> kResponseTime{59, 5};

// Bits of CapabilityMask.
inline constexpr std::uint32_t kHasUdMulticast = 1U << 9;
inline constexpr std::uint32_t kMatchesCapabilityBits = 1U << 13;

// Bits of CapabilityMask2.
inline constexpr std::uint32_t kHasExtendedSpeeds = 1U << 7;
inline constexpr std::uint32_t kMatchesCapability2Bits = 1U << 10;
inline constexpr std::uint32_t kHasSendOnlyFullMembers = 1U << 12;
inline constexpr std::uint32_t kHasWidth2x = 1U << 13;
inline constexpr std::uint32_t kHasHdr = 1U << 15;
}  // namespace class_port_info

// Every record below that describes a node or port starts with its LID, as component 0.
inline constexpr Field<Lid> kRecordLid{0, 16};
inline constexpr ComponentMask kRecordLidComponent = 1;

namespace node_record {
inline constexpr AttributeId kId{0x11};
inline constexpr unsigned kNodeInfoOffset = 4;
inline constexpr unsigned kDescriptionOffset = 44;
}  // namespace node_record

namespace port_info_record {
inline constexpr AttributeId kId{0x12};
inline constexpr Field<PortNumber> kPort{16, 8};
inline constexpr unsigned kPortInfoOffset = 4;
namespace modifier {
// A capability mask matches if it has at least the query's bits.
inline constexpr Field<bool> kMatchCapabilityBits{160, 1};
inline constexpr Field<bool> kMatchCapability2Bits{161, 1};
}  // namespace modifier
namespace component {
inline constexpr ComponentMask kOptions = 1ULL << 2;
inline constexpr ComponentMask kCapabilityMask = 1ULL << 7;
inline constexpr ComponentMask kCapabilityMask2 = 1ULL << 53;
}  // namespace component
}  // namespace port_info_record

namespace switch_info_record {
inline constexpr AttributeId kId{0x14};
inline constexpr unsigned kSwitchInfoOffset = 4;
}  // namespace switch_info_record

namespace linear_table_record {
inline constexpr AttributeId kId{0x15};
inline constexpr Field<> kBlock{16, 16};
inline constexpr unsigned kTableOffset = 8;
}  // namespace linear_table_record

namespace sm_info_record {
inline constexpr AttributeId kId{0x18};
inline constexpr unsigned kSmInfoOffset = 4;
}  // namespace sm_info_record

namespace link_record {
inline constexpr AttributeId kId{0x20};
inline constexpr Field<PortNumber> kFromPort{16, 8};
inline constexpr Field<PortNumber> kToPort{24, 8};
inline constexpr Field<Lid> kToLid{32, 16};
}  // namespace link_record

namespace path_record {
inline constexpr AttributeId kId{0x35};
inline constexpr unsigned kBytes = 64;
inline constexpr Field<std::uint64_t> kServiceId{0, 64};
inline constexpr GidField kDgid{64};
inline constexpr GidField kSgid{192};
inline constexpr Field<Lid> kDlid{320, 16};
inline constexpr Field<Lid> kSlid{336, 16};
inline constexpr Field<bool> kRawTraffic{352, 1};
inline constexpr Field<> kFlowLabel{356, 20};
inline constexpr Field<> kHopLimit{376, 8};
inline constexpr Field<> kTrafficClass{384, 8};
inline constexpr Field<bool> kReversible{392, 1};
inline constexpr Field<> kPathCount{393, 7};  // NumbPath
inline constexpr Field<PKey> kPKey{400, 16};
inline constexpr Field<> kQosClass{416, 12};
inline constexpr Field<Sl> kSl{428, 4};
inline constexpr SelectedField<Mtu> kMtu{432, 16};
inline constexpr SelectedField<Rate> kRate{440, 18};
inline constexpr SelectedField<std::uint8_t> kLifetime{448, 20};  // 4.096 us times 2 to this power
inline constexpr Field<> kPreference{456, 8};                     // 0 is best
namespace component {
inline constexpr ComponentMask kServiceId = 3;  // one bit for each half
inline constexpr ComponentMask kDgid = 1U << 2;
inline constexpr ComponentMask kSgid = 1U << 3;
inline constexpr ComponentMask kDlid = 1U << 4;
inline constexpr ComponentMask kSlid = 1U << 5;
inline constexpr ComponentMask kRawTraffic = 1U << 6;
inline constexpr ComponentMask kFlowLabel = 1U << 8;
inline constexpr ComponentMask kHopLimit = 1U << 9;
inline constexpr ComponentMask kTrafficClass = 1U << 10;
inline constexpr ComponentMask kReversible = 1U << 11;
inline constexpr ComponentMask kPathCount = 1U << 12;
inline constexpr ComponentMask kPKey = 1U << 13;
inline constexpr ComponentMask kQosClass = 1U << 14;
inline constexpr ComponentMask kSl = 1U << 15;
}  // namespace component
}  // namespace path_record

// MCMemberRecord.
namespace member_record {
inline constexpr AttributeId kId{0x38};
inline constexpr unsigned kBytes = 56;
inline constexpr GidField kMgid{0};
inline constexpr GidField kPortGid{128};
inline constexpr Field<> kQKey{256, 32};
inline constexpr Field<Lid> kMlid{288, 16};
inline constexpr SelectedField<Mtu> kMtu{304, 4};
inline constexpr Field<> kTrafficClass{312, 8};
inline constexpr Field<PKey> kPKey{320, 16};
inline constexpr SelectedField<Rate> kRate{336, 8};
inline constexpr SelectedField<std::uint8_t> kLifetime{344, 10};
inline constexpr Field<Sl> kSl{352, 4};
inline constexpr Field<> kFlowLabel{356, 20};
inline constexpr Field<> kHopLimit{376, 8};
inline constexpr Field<> kScope{384, 4};
inline constexpr Field<JoinState> kJoinState{388, 4};
namespace component {
inline constexpr ComponentMask kMgid = 1U << 0;
inline constexpr ComponentMask kPortGid = 1U << 1;
inline constexpr ComponentMask kQKey = 1U << 2;
inline constexpr ComponentMask kMlid = 1U << 3;
inline constexpr ComponentMask kTrafficClass = 1U << 6;
inline constexpr ComponentMask kPKey = 1U << 7;
inline constexpr ComponentMask kSl = 1U << 12;
inline constexpr ComponentMask kFlowLabel = 1U << 13;
inline constexpr ComponentMask kHopLimit = 1U << 14;
inline constexpr ComponentMask kScope = 1U << 15;
inline constexpr ComponentMask kJoinState = 1U << 16;

inline constexpr ComponentMask kToJoin = kMgid | kPortGid | kJoinState;
inline constexpr ComponentMask kToCreate = kQKey | kTrafficClass | kPKey | kSl | kFlowLabel;
}  // namespace component
}  // namespace member_record

}  // namespace sa
}  // namespace verbena::wire
