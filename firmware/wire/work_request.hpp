#pragma once

#include <cstdint>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena {

enum class Transport : std::uint8_t { kUc, kUd };

// Says which application on which host sent a packet, for statistics. It is not on the wire.
enum class TrafficTag : std::uint32_t {};

// One message that a host asks its NIC to send.
struct SendRequest {
  Picoseconds posted_at;
  Lid destination{};
  std::uint32_t bytes = 0;
};

}  // namespace verbena
