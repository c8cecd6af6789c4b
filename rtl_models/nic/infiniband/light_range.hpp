#pragma once

#include "verbena/firmware/wire/verbs_commands.hpp"

namespace verbena::chip {

// The QP numbers of light contexts, which firmware enables. A requester and its responder have the
// same number, so each end finds its context from the DestQP and the SLID alone. A number's offset
// in the range is made of:
//
//   bits 0-10   the sender's channel
//   bit 11      set if the responder must not coalesce its ACKs
//   bits 12-21  a generation, which changes whenever the requester starts again from PSN 0
struct LightRange {
  static constexpr unsigned kChannelBits = 11;
  static constexpr std::uint32_t kEveryAck = 1U << kChannelBits;
  static constexpr unsigned kGenerationShift = kChannelBits + 1;
  static constexpr unsigned kGenerationBits = 10;
  static_assert(1U << (kGenerationShift + kGenerationBits) == kLightQpCount);

  // A generation's high bits name an epoch, and its low bits count a peer's failures in that epoch.
  // The last count does not wrap, as the responder may still remember the first: it is dead, and
  // all its requests are dropped. So a peer that fails that often stays out until the next epoch.
  static constexpr unsigned kFailureBits = 6;
  static bool is_dead(std::uint32_t generation) {
    return (generation + 1) % (1U << kFailureBits) == 0;
  }

  bool holds(Qpn qp) const { return offset_of(qp) < kLightQpCount; }
  std::uint32_t offset_of(Qpn qp) const { return raw(qp) - raw(first); }
  std::uint32_t channel_of(Qpn qp) const { return offset_of(qp) % (1U << kChannelBits); }
  std::uint32_t generation_of(Qpn qp) const { return offset_of(qp) >> kGenerationShift; }
  Qpn number(std::uint32_t channel, bool every_ack, std::uint32_t generation) const {
    return Qpn{raw(first) +
               (generation << kGenerationShift | (every_ack ? kEveryAck : 0) | channel)};
  }

  Qpn first{};
  // A responder remembers a peer's next PSN for at least this long after its last packet. It must
  // be four times the longest that a requester goes on retrying.
  Picoseconds psn_lifetime;
};

inline constexpr std::uint32_t kLightQKey = 0x1111'1111;

}  // namespace verbena::chip
