#pragma once

#include <cstdint>
#include <vector>

#include "verbena/rtl_models/sim/packet.hpp"

// The bytes on the wire, CRCs included. They are made only for those who look.
namespace verbena::sim {

std::vector<std::uint8_t> serialize(const Packet& packet);
std::vector<std::uint8_t> serialize(const wire::FlowControl& update);
// Into 40 bytes of zeros.
void put_grh(wire::Bytes header, const Packet& packet);

// What a receiver checks: whether the CRCs of a packet, or a flow-control packet, fit its bytes.
bool crcs_hold(wire::ConstBytes frame);

}  // namespace verbena::sim
