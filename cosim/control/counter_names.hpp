#pragma once

#include <array>
#include <string_view>

#include "verbena/firmware/wire/port_counter.hpp"

namespace verbena::live {

// The port counters' names in the InfiniBand specification, indexed by PortCounter.
inline constexpr std::array<std::string_view, kPortCounters> kCounterNames{
    "PortCounters.SymbolErrorCounter",
    "PortCounters.LinkErrorRecoveryCounter",
    "PortCounters.LinkDownedCounter",
    "PortCounters.PortRcvErrors",
    "PortCounters.PortRcvRemotePhysicalErrors",
    "PortCounters.PortRcvSwitchRelayErrors",
    "PortCounters.PortXmitDiscards",
    "PortCounters.PortXmitConstraintErrors",
    "PortCounters.PortRcvConstraintErrors",
    "PortCounters.LocalLinkIntegrityErrors",
    "PortCounters.ExcessiveBufferOverrunErrors",
    "PortCounters.VL15Dropped",
    "PortCounters.PortXmitData",
    "PortCounters.PortRcvData",
    "PortCounters.PortXmitPkts",
    "PortCounters.PortRcvPkts",
    "PortCounters.PortXmitWait",
    "PortCountersExtended.PortXmitData",
    "PortCountersExtended.PortRcvData",
    "PortCountersExtended.PortXmitPkts",
    "PortCountersExtended.PortRcvPkts",
    "PortCountersExtended.PortUnicastXmitPkts",
    "PortCountersExtended.PortUnicastRcvPkts",
    "PortCountersExtended.PortMulticastXmitPkts",
    "PortCountersExtended.PortMulticastRcvPkts",
    "PortRcvErrorDetails.PortLocalPhysicalErrors",
    "PortRcvErrorDetails.PortMalformedPacketErrors",
    "PortRcvErrorDetails.PortBufferOverrunErrors",
    "PortRcvErrorDetails.PortDLIDMappingErrors",
    "PortRcvErrorDetails.PortVLMappingErrors",
    "PortRcvErrorDetails.PortLoopingErrors",
    "PortXmitDiscardDetails.PortInactiveDiscards",
    "PortXmitDiscardDetails.PortNeighborMTUDiscards",
    "PortXmitDiscardDetails.PortSwLifetimeLimitDiscards",
    "PortXmitDiscardDetails.PortSwHOQLifetimeLimitDiscards"};

}  // namespace verbena::live
