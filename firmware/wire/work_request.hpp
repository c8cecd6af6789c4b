#pragma once

#include <cstdint>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena {

enum class Transport : std::uint8_t { kUc, kUd, kRc, kTcp, kIwarp };

// The default ACK timeout of an RC flow, as in perftest: 4.096 us x 2^14, about 67 ms.
inline constexpr std::uint8_t kFlowAckTimeout = 14;

// Says which application on which host sent a packet, for statistics. It is not on the wire.
enum class TrafficTag : std::uint32_t {};
// That of a packet that belongs to no flow.
inline constexpr TrafficTag kNoTag{UINT32_MAX};

// One message that a host asks its NIC to send.
struct SendRequest {
  Picoseconds posted_at;
  Lid destination{};
  std::uint32_t bytes = 0;
};

}  // namespace verbena
