#pragma once

#include <cstdint>
#include <map>

#include "verbena/host/sm/options.hpp"

// Predicts from a port's VL arbitration tables how it divides a saturated link.
namespace verbena::platform {

// The VLs that always have credits and a packet waiting, and that packet's bytes on the wire.
using BusyVls = std::map<Vl, std::uint32_t>;

// Each busy VL's share of the link's bytes. The tables must name only VLs that the port has.
std::map<Vl, double> predict_shares(const sm::PortQos& tables, const BusyVls& busy);

// The bytes that a packet costs of an entry's weight. The arbiter counts whole 4-byte words, which
// leaves out the VCRC.
std::uint32_t charged_bytes(std::uint32_t packet_bytes);
// The packets that an entry sends in one turn. It starts another while any weight is left.
std::uint32_t packets_in_turn(std::uint8_t weight, std::uint32_t packet_bytes);

}  // namespace verbena::platform
