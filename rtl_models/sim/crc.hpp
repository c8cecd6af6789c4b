#pragma once

#include <cstdint>

#include "verbena/firmware/wire/field.hpp"

// Both go on the wire least significant byte first.
namespace verbena::sim {

// The invariant CRC of a packet, from its LRH to the end of its padded payload.
std::uint32_t icrc(wire::ConstBytes packet);

// The variant CRC of a packet from LRH to ICRC, and also the CRC of a flow-control packet.
std::uint16_t vcrc(wire::ConstBytes bytes);

}  // namespace verbena::sim
