#pragma once

#include <array>
#include <optional>
#include <vector>

#include "verbena/firmware/wire/ip.hpp"
#include "verbena/rtl_models/nic/tcp/sequence.hpp"

namespace verbena::offload {

inline constexpr unsigned kIpAndTcpBytes = wire::ipv4::kBytes + wire::tcp::kBytes;
inline constexpr unsigned kTimestampBytes = 12;

// A TCP segment in an IPv4 packet, as fields.
struct TcpSegment {
  struct Timestamps {
    std::uint32_t value = 0;
    std::uint32_t echo = 0;
  };
  struct Block {
    Sequence start;
    Sequence end;
  };

  FourTuple tuple;  // as this end sees it, whichever way the segment goes
  Sequence sequence;
  std::optional<Sequence> ack;
  std::uint32_t window = 0;
  std::uint8_t dscp = 0;
  bool syn = false;
  bool fin = false;
  bool reset = false;
  bool push = false;

  std::optional<std::uint16_t> mss;
  std::optional<std::uint8_t> window_scale;
  bool sack_permitted = false;
  std::optional<Timestamps> timestamps;
  std::array<Block, 3> sack{};
  unsigned sack_blocks = 0;
  bool malformed = false;  // in its options or its header's length

  wire::ConstBytes payload;

  // In sequence numbers.
  std::uint32_t length() const {
    return static_cast<std::uint32_t>(payload.size()) + (syn ? 1 : 0) + (fin ? 1 : 0);
  }
};

// Nothing unless it is a whole TCP segment with good checksums. The payload stays in `packet`.
std::optional<TcpSegment> parse_segment(wire::ConstBytes packet);
void build_segment(const TcpSegment& segment, std::vector<std::uint8_t>& packet);

}  // namespace verbena::offload
