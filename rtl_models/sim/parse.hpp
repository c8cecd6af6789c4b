#pragma once

#include <optional>

#include "verbena/rtl_models/sim/packet.hpp"

// The inverse of serialize.hpp: frames from the bytes on the wire.
namespace verbena::sim {

// Sets all the wire content of `packet`, and nothing else. False, with `packet` in any state, if a
// CRC fails or the lengths do not add up.
[[nodiscard]] bool parse(wire::ConstBytes frame, Packet& packet);

std::optional<wire::FlowControl> parse_flow_control(wire::ConstBytes frame);

}  // namespace verbena::sim
