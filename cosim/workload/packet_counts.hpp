#pragma once

#include <cstdint>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::platform {

// The chips' counts of data packets, summed. `in_flight` is what the other counts leave.
inline report::Totals packet_counts(const Platform& platform) {
  report::Totals totals;
  for (std::uint32_t node = 0; node < platform.topology().nodes.size(); ++node) {
    const chip::Tally& tally = platform.chip(NodeIndex{node}).tally();
    totals.sent += tally.sent;
    totals.copied += tally.copied;
    totals.delivered += tally.delivered;
    totals.dropped += tally.dropped;
    totals.unclaimed += tally.unclaimed;
    totals.data_hops += tally.data_hops;
    totals.reordered += tally.reordered;
  }
  totals.in_flight =
      totals.sent + totals.copied - totals.delivered - totals.dropped - totals.unclaimed;
  return totals;
}

}  // namespace verbena::platform
