#pragma once

#include "verbena/firmware/wire/mad.hpp"

// The channel between a host's driver and its own chip's firmware. What crosses it has the layout
// of a LID-routed SMP, is about the port that it is posted to, and never reaches a link. A command
// is a Get or Set of any SMP attribute, for which no M_Key is asked, or of those below. It may also
// set NodeDescription, or be a MAD of the performance class.
namespace verbena::wire {

// Set only. It is forgotten in a reset.
namespace driver_state {
inline constexpr AttributeId kId{0xFF01};
inline constexpr Field<bool> kWantsEvents{0, 1};
inline constexpr Field<bool> kIsSm{1, 1};  // a subnet manager runs on this port
}  // namespace driver_state

// A Send from firmware: the port's link, PortInfo, P_Keys or GUIDs may have changed.
namespace port_event {
inline constexpr AttributeId kId{0xFF02};
inline constexpr Field<bool> kClientReregister{0, 1};
}  // namespace port_event

}  // namespace verbena::wire
