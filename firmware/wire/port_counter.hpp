#pragma once

#include <cstdint>

namespace verbena {

// The counters of performance management. Each is cleared by itself.
enum class PortCounter : std::uint8_t {
  // PortCounters, in the order of CounterSelect's bits.
  kSymbolErrors,
  kLinkErrorRecoveries,
  kLinkDowned,
  kRcvErrors,
  kRcvRemotePhysicalErrors,
  kRcvSwitchRelayErrors,
  kXmitDiscards,
  kXmitConstraintErrors,
  kRcvConstraintErrors,
  kLocalLinkIntegrityErrors,
  kExcessiveBufferOverruns,
  kVl15Dropped,
  kXmitData,
  kRcvData,
  kXmitPackets,
  kRcvPackets,
  kXmitWait,
  // PortCountersExtended.
  kExtendedXmitData,
  kExtendedRcvData,
  kExtendedXmitPackets,
  kExtendedRcvPackets,
  kUnicastXmitPackets,
  kUnicastRcvPackets,
  kMulticastXmitPackets,
  kMulticastRcvPackets,
  // PortRcvErrorDetails.
  kLocalPhysicalErrors,
  kMalformedPacketErrors,
  kBufferOverrunErrors,
  kDlidMappingErrors,
  kVlMappingErrors,
  kLoopingErrors,
  // PortXmitDiscardDetails.
  kInactiveDiscards,
  kNeighborMtuDiscards,
  kSwitchLifetimeDiscards,
  kHeadOfQueueDiscards,
};

inline constexpr unsigned kPortCounters =
    static_cast<unsigned>(PortCounter::kHeadOfQueueDiscards) + 1;

}  // namespace verbena
