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
  enum class Verdict : std::uint8_t { kExpected, kDuplicate, kGap, kGapAgain };

  // A gap gets one NAK, however many packets follow it.
  Verdict judge(std::uint32_t psn) {
    if (psn == expected) {
      nak_sent = false;
      return Verdict::kExpected;
    }
    if (psn_before(psn, expected)) {
      return Verdict::kDuplicate;
    }
    const Verdict verdict = nak_sent ? Verdict::kGapAgain : Verdict::kGap;
    nak_sent = true;
    return verdict;
  }

  void advance(std::uint32_t packets, bool ends_message) {
    expected = wrap_psn(expected + packets);
    messages += ends_message ? 1 : 0;
  }

  std::uint32_t expected = 0;
  std::uint32_t messages = 0;  // the MSN
  bool nak_sent = false;
};

}  // namespace verbena::chip
