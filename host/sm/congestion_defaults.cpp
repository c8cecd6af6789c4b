#include "verbena/host/sm/congestion_defaults.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

// docs/congestion.md gives the argument. A period is the time from one packet of a sender to its
// next, in packet times, so each of n senders that share a link needs a period of n.
namespace verbena::sm {
namespace {

namespace cct = wire::congestion::control_table;

// From a mark until the slower packets of its sender reach the switch, less two packet times.
constexpr double kFeedbackNs = 800;
// The marks of one feedback delay may take this share of the link from the senders.
constexpr double kCostOfFeedback = 1.0 / 14;
// A slow sender's feedback delay is its own period, in which every sender may be marked once.
constexpr double kLargestStep = 0.2;
// In the largest incast, BECNs move the index up twice as fast as the timer moves it down.
constexpr double kHeadroom = 2;
// A shorter timer would not hold a slow host's senders, and lets queues swing into other flows.
constexpr double kShortestRecoveryNs = 32'000;
constexpr double kShortestRecoveryPackets = 96;
// A manager cannot read the size of a buffer. No hardware profile has less than this.
constexpr double kBufferBytes = 50 * 1024;

struct Reaction {
  std::uint16_t marking_rate = 0;
  std::uint16_t timer = 0;
  std::uint8_t increase = 0;
  std::vector<std::uint16_t> table;
};

// The periods that a sender goes through, from 1 to `longest`.
struct Descent {
  double link_share;  // what one BECN may take from its sender
  double longest;

  // A period under 2 is no sender's share in an incast, so it takes the table's smallest step.
  double step_at(double period) const {
    return period < 2 ? 1.0 / (1U << cct::kLargestShift)
                      : period * std::min(period * link_share, kLargestStep);
  }

  std::vector<double> periods(double entries_per_step) const {
    std::vector<double> all{1};
    while (all.back() < longest) {
      all.push_back(std::min(all.back() + step_at(all.back()) / entries_per_step, longest));
    }
    return all;
  }

  bool fits(double entries_per_step) const {
    return periods(entries_per_step).size() <= cct::kEntries;
  }

  double most_entries_per_step() const {
    constexpr double kTrial = 1.0 / 16;
    double entries = 1;
    while (fits(entries + kTrial)) {
      entries += kTrial;
    }
    return entries;
  }
};

std::uint16_t entry_for(double period) {
  constexpr double kRoundingError = 1e-9;
  unsigned shift = cct::kLargestShift;
  const auto multiplier = [&] {
    return static_cast<unsigned>(std::ceil((period - 1) * (1U << shift) - kRoundingError));
  };
  while (shift > 0 && multiplier() > cct::kLargestMultiplier) {
    --shift;
  }
  return cct::entry_of(shift, std::min(multiplier(), cct::kLargestMultiplier));
}

Reaction reaction_for(const FabricScale& fabric) {
  const double packet_ns = bytes_of(fabric.mtu) * 8.0 / fabric.link.gigabits_per_second;
  const double feedback_packets = kFeedbackNs / packet_ns + 2;
  // Fast links need finer steps than the table has room for, and get them by marking less often.
  for (unsigned packets_per_mark = 1;; ++packets_per_mark) {
    const double mark_ns = packets_per_mark * packet_ns;
    // The time in which the timer undoes one BECN: what the largest incast needs, and what it gets.
    const double needed_ns = kHeadroom * fabric.hosts * mark_ns;
    const double recovery_ns =
        std::max({needed_ns, kShortestRecoveryNs, kShortestRecoveryPackets * packet_ns});
    // A sender with a longer period would get too few BECNs to stay there.
    const Descent descent{.link_share = kCostOfFeedback * packets_per_mark / feedback_packets,
                          .longest = recovery_ns / mark_ns};
    if (!descent.fits(1)) {
      continue;
    }
    // Spare entries split each step. A large fabric takes a whole step for a BECN and recovers in
    // parts. A small one has BECNs to spare, and takes only a part for each.
    const double most = descent.most_entries_per_step();
    const double increase = std::max(std::floor(most * (needed_ns / recovery_ns)), 1.0);
    const double ticks = recovery_ns * 1e3 / wire::congestion::kTick.count / increase;
    Reaction reaction{
        .marking_rate = static_cast<std::uint16_t>(packets_per_mark - 1),
        .timer = static_cast<std::uint16_t>(std::min<double>(std::ceil(ticks), UINT16_MAX)),
        .increase = static_cast<std::uint8_t>(increase)};
    for (const double period :
         descent.periods(std::min(most, increase * recovery_ns / needed_ns))) {
      reaction.table.push_back(entry_for(period));
    }
    return reaction;
  }
}

// Even paced senders make a queue of about the square root of their number, which is no congestion.
// The result lies between a half and three quarters of a buffer.
std::uint8_t threshold_for(const FabricScale& fabric) {
  const double share = std::sqrt(fabric.hosts) * bytes_of(fabric.mtu) / kBufferBytes;
  return static_cast<std::uint8_t>(std::clamp(16 * (1 - share), 4.0, 8.0));
}

}  // namespace

FabricScale FabricScale::of(std::vector<BitRate> links, Mtu mtu) {
  if (links.empty()) {
    links.push_back(LinkRate{}.data_rate());
  }
  std::ranges::sort(links);
  return {.hosts = static_cast<unsigned>(std::min<std::size_t>(links.size(), kMostHosts)),
          .link = links[links.size() / 2],
          .mtu = mtu};
}

CongestionOptions fit_to_fabric(CongestionOptions options, const FabricScale& fabric) {
  const Reaction reaction = reaction_for(fabric);
  CongestionOptions::Switches& switches = options.switches;
  switches.threshold = switches.threshold.value_or(threshold_for(fabric));
  // A receiver judges by the share of packets that have a mark, so none may be spared.
  switches.marking_rate =
      switches.marking_rate.value_or(options.is_receiver_driven() ? 0 : reaction.marking_rate);
  for (CongestionOptions::Level& level : options.levels) {
    level.timer = level.timer.value_or(reaction.timer);
    level.increase = level.increase.value_or(reaction.increase);
  }
  options.table = options.table.value_or(reaction.table);
  return options;
}

}  // namespace verbena::sm
