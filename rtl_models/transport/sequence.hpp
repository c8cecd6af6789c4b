#pragma once

#include <algorithm>
#include <cstdint>

#include "verbena/firmware/wire/headers.hpp"

// Packet sequence numbers.
namespace verbena::chip {

// Half of all PSNs count as earlier, and half as later.
inline constexpr std::uint32_t kPsnWindow = 1U << 23;

constexpr std::uint32_t wrap_psn(std::uint64_t psn) {
  return static_cast<std::uint32_t>(psn & wire::bth::kPsnMask);
}

// A PSN that is counted without wrapping, so that two compare as numbers.
using Psn = std::uint64_t;

struct PsnRange {
  Psn first = 0;
  Psn end = 0;
};

// The first PSN from `floor` on that has this value on the wire.
constexpr Psn unwrap_psn(std::uint32_t psn, Psn floor) {
  return floor + wrap_psn(psn - floor);
}
constexpr bool psn_before(std::uint32_t psn, std::uint32_t other) {
  return wrap_psn(psn - other) >= kPsnWindow;
}
// An empty message takes one too.
constexpr std::uint32_t packets_for(std::uint32_t bytes, std::uint32_t mtu) {
  return (std::max(bytes, 1U) - 1) / mtu + 1;
}

// An RC responder's place in the stream of requests.
class Sequence {
 public:
  enum class Verdict : std::uint8_t { kExpected, kDuplicate, kEarly };

  Verdict judge(std::uint32_t psn) const {
    if (psn == expected_on_wire()) {
      return Verdict::kExpected;
    }
    return psn_before(psn, expected_on_wire()) ? Verdict::kDuplicate : Verdict::kEarly;
  }
  std::uint32_t expected_on_wire() const { return wrap_psn(expected); }

  void advance(std::uint32_t packets, bool ends_message) {
    expected += packets;
    messages += ends_message ? 1 : 0;
  }

  Psn expected = 0;
  std::uint32_t messages = 0;  // the MSN
  bool nak_sent = false;       // so the requester is going back to `expected`
};

}  // namespace verbena::chip
