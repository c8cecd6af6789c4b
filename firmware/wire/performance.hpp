#pragma once

#include <array>
#include <cstdint>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/port_counter.hpp"

// The performance management class. Fields are placed within a MAD's 192 bytes of data.
namespace verbena::wire::performance {

inline constexpr unsigned kDataOffset = 64;

constexpr Bytes data(Mad& mad) {
  return Bytes(mad).subspan(kDataOffset);
}
constexpr ConstBytes data(const Mad& mad) {
  return ConstBytes(mad).subspan(kDataOffset);
}

namespace class_port_info {
inline constexpr AttributeId kId{0x01};
inline constexpr Field<> kBaseVersion{0, 8};
inline constexpr Field<> kClassVersion{8, 8};
inline constexpr Field<> kCapabilityMask{16, 16};
inline constexpr Field<> kResponseTime{59, 5};

// Bits of CapabilityMask.
inline constexpr std::uint32_t kHasAllPortSelect = 1U << 8;
inline constexpr std::uint32_t kHasExtendedWidth = 1U << 9;
inline constexpr std::uint32_t kHasXmitWait = 1U << 12;
}  // namespace class_port_info

// Each attribute below starts with these. A Set clears its counter n if bit n is selected.
inline constexpr Field<PortNumber> kPortSelect{8, 8};
inline constexpr Field<> kCounterSelect{16, 16};
inline constexpr PortNumber kAllPorts{255};

struct CounterField {
  PortCounter counter;
  Field<std::uint64_t> field;
};

namespace port_counters {
inline constexpr AttributeId kId{0x12};
inline constexpr Field<> kCounterSelect2{144, 8};  // bits 16 to 23 of the selection
inline constexpr std::array kFields{
    CounterField{PortCounter::kSymbolErrors, {32, 16}},
    CounterField{PortCounter::kLinkErrorRecoveries, {48, 8}},
    CounterField{PortCounter::kLinkDowned, {56, 8}},
    CounterField{PortCounter::kRcvErrors, {64, 16}},
    CounterField{PortCounter::kRcvRemotePhysicalErrors, {80, 16}},
    CounterField{PortCounter::kRcvSwitchRelayErrors, {96, 16}},
    CounterField{PortCounter::kXmitDiscards, {112, 16}},
    CounterField{PortCounter::kXmitConstraintErrors, {128, 8}},
    CounterField{PortCounter::kRcvConstraintErrors, {136, 8}},
    CounterField{PortCounter::kLocalLinkIntegrityErrors, {152, 4}},
    CounterField{PortCounter::kExcessiveBufferOverruns, {156, 4}},
    CounterField{PortCounter::kVl15Dropped, {176, 16}},
    CounterField{PortCounter::kXmitData, {192, 32}},
    CounterField{PortCounter::kRcvData, {224, 32}},
    CounterField{PortCounter::kXmitPackets, {256, 32}},
    CounterField{PortCounter::kRcvPackets, {288, 32}},
    CounterField{PortCounter::kXmitWait, {320, 32}},
};
}  // namespace port_counters

namespace rcv_error_details {
inline constexpr AttributeId kId{0x15};
inline constexpr std::array kFields{
    CounterField{PortCounter::kLocalPhysicalErrors, {32, 16}},
    CounterField{PortCounter::kMalformedPacketErrors, {48, 16}},
    CounterField{PortCounter::kBufferOverrunErrors, {64, 16}},
    CounterField{PortCounter::kDlidMappingErrors, {80, 16}},
    CounterField{PortCounter::kVlMappingErrors, {96, 16}},
    CounterField{PortCounter::kLoopingErrors, {112, 16}},
};
}  // namespace rcv_error_details

namespace xmit_discard_details {
inline constexpr AttributeId kId{0x16};
inline constexpr std::array kFields{
    CounterField{PortCounter::kInactiveDiscards, {32, 16}},
    CounterField{PortCounter::kNeighborMtuDiscards, {48, 16}},
    CounterField{PortCounter::kSwitchLifetimeDiscards, {64, 16}},
    CounterField{PortCounter::kHeadOfQueueDiscards, {80, 16}},
};
}  // namespace xmit_discard_details

namespace extended_counters {
inline constexpr AttributeId kId{0x1D};
inline constexpr std::array kFields{
    CounterField{PortCounter::kExtendedXmitData, {64, 64}},
    CounterField{PortCounter::kExtendedRcvData, {128, 64}},
    CounterField{PortCounter::kExtendedXmitPackets, {192, 64}},
    CounterField{PortCounter::kExtendedRcvPackets, {256, 64}},
    CounterField{PortCounter::kUnicastXmitPackets, {320, 64}},
    CounterField{PortCounter::kUnicastRcvPackets, {384, 64}},
    CounterField{PortCounter::kMulticastXmitPackets, {448, 64}},
    CounterField{PortCounter::kMulticastRcvPackets, {512, 64}},
};
}  // namespace extended_counters

// What is counted for each SL, and then for each VL.
enum class LaneCounter : std::uint8_t {
  kSlXmitData,
  kSlRcvData,
  kSlRcvFecn,
  kSlRcvBecn,
  kVlRcvPackets,
  kVlRcvData,
  kVlXmitWait,
  kVlCongestion
};
inline constexpr unsigned kLaneCounters = 8;
inline constexpr unsigned kLanes = 16;

// An attribute that is one counter for each SL or VL.
struct LaneAttribute {
  AttributeId id;
  LaneCounter counter;
  Field<std::uint64_t> lanes;
};

inline constexpr std::array kLaneAttributes{
    LaneAttribute{AttributeId{0x19}, LaneCounter::kVlRcvPackets, {32, 16}},  // PortVLOpPackets
    LaneAttribute{AttributeId{0x1A}, LaneCounter::kVlRcvData, {32, 32}},     // PortVLOpData
    LaneAttribute{AttributeId{0x1C}, LaneCounter::kVlXmitWait, {32, 16}},  // PortVLXmitWaitCounters
    LaneAttribute{AttributeId{0x30}, LaneCounter::kVlCongestion, {32, 16}},  // SwPortVLCongestion
    LaneAttribute{AttributeId{0x32}, LaneCounter::kSlRcvFecn, {32, 32}},     // PortSLRcvFECN
    LaneAttribute{AttributeId{0x33}, LaneCounter::kSlRcvBecn, {32, 32}},     // PortSLRcvBECN
    LaneAttribute{AttributeId{0x36}, LaneCounter::kSlXmitData, {32, 32}},    // PortXmitDataSL
    LaneAttribute{AttributeId{0x37}, LaneCounter::kSlRcvData, {32, 32}},     // PortRcvDataSL
};

}  // namespace verbena::wire::performance
