#pragma once

#include "verbena/rtl_models/sim/packet.hpp"

// How selective recovery shows on the wire.
namespace verbena::chip {

// See wire/selective_nak.hpp.
inline bool is_selective_nak(const sim::Packet& response) {
  return response.opcode == wire::Opcode::kRcAcknowledge &&
         response.syndrome == wire::Syndrome::kSequenceError && response.payload_bytes > 0;
}

// A read or an atomic has no use for the BTH's solicited event bit. Here it says that the requester
// repeats this request alone, and has not gone back.
inline void mark_selective(sim::Packet& request) {
  request.solicited = true;
}
inline bool is_selective(const sim::Packet& request) {
  return request.solicited;
}

}  // namespace verbena::chip
