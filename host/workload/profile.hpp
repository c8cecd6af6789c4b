#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/firmware/wire/work_request.hpp"
#include "verbena/host/workload/path.hpp"

namespace verbena::traffic {

class SizeDistribution;

enum class Pattern : std::uint8_t {
  kUniform,         // a destination is drawn for each message
  kShift,           // to the host `shift` places on among the receivers
  kPermutation,     // to one receiver, drawn once so that none gets more senders than it must
  kMulticast,       // to all receivers at once
  kSequenceOnce,    // one message to each receiver in turn, then no more
  kSequenceLoop,    // the same, again and again
  kSequenceRandom,  // the same, shuffled for each round
};

// When messages arrive at a sender whose load is below 1.
enum class Arrivals : std::uint8_t { kPoisson, kPeriodic };

constexpr bool is_offloaded(Transport transport) {
  return transport == Transport::kTcp || transport == Transport::kIwarp;
}

// How each sender of a flow behaves.
struct Profile {
  Pattern pattern = Pattern::kUniform;
  std::int64_t shift = 1;
  Transport transport = Transport::kUc;
  std::uint8_t ack_timeout = kFlowAckTimeout;
  std::uint32_t ack_every = 0;  // over RC; 0 is as programs do
  Sl sl{};
  bool sl_is_given = false;  // then it overrides a path's
  PathQuery query;
  std::vector<std::uint32_t> message_bytes;  // one is drawn for each message
  double load = 1;                           // share of the sender's link, headers included
  Picoseconds gap;                           // idle time after each message
  std::uint32_t connections = 1;             // to each receiver, over TCP and iWARP
  Arrivals arrivals = Arrivals::kPoisson;
  // If it is set, sizes are drawn from it, and `message_bytes` holds only its largest.
  std::shared_ptr<const SizeDistribution> message_cdf;
  std::optional<std::uint64_t> messages;  // from each sender
  Picoseconds start;                      // from the start of the traffic

  bool is_finite() const { return messages.has_value() || pattern == Pattern::kSequenceOnce; }
};

// How a host takes in what it receives.
struct SinkProfile {
  std::optional<BitRate> rate;  // of payload
  Picoseconds hiccup_length;    // it stalls this long...
  Picoseconds hiccup_interval;  // ...once in every such time; 0 for never
};

}  // namespace verbena::traffic
