#include "verbena/cosim/analysis/qos/arbitration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "verbena/cosim/report/wording.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"

namespace verbena::qos_tools {
namespace {

constexpr std::uint8_t kNoHighLimit = 255;
constexpr std::uint32_t kBytesPerHighLimit = 4096;

// The arbiter counts whole words, and so not the VCRC.
std::uint32_t charged_bytes(std::uint32_t packet) {
  return packet / 4 * 4;
}

// An entry sends while it has any weight left.
std::uint32_t packets_in_turn(std::uint8_t weight, std::uint32_t packet) {
  return (weight * kBlockBytes + charged_bytes(packet) - 1) / charged_bytes(packet);
}

// One pass through a table.
struct Round {
  Round(std::span<const sm::ArbitrationEntry> table, const BusyVls& busy) {
    for (const auto& [vl, weight] : table) {
      if (const auto packet = busy.find(vl); packet != busy.end() && weight > 0) {
        const double sent = packets_in_turn(weight, packet->second);
        packets += sent;
        bytes += sent * packet->second;
        charged += sent * charged_bytes(packet->second);
        bytes_by_vl[vl] += sent * packet->second;
      }
    }
  }

  std::map<Vl, double> bytes_by_vl;
  double packets = 0;
  double bytes = 0;
  double charged = 0;
};

double share_of_high_table(const Round& high, const Round& low, std::uint8_t limit) {
  if (high.packets == 0) {
    return 0;
  }
  if (low.packets == 0 || limit == kNoHighLimit) {
    return 1;
  }
  const double packets =
      std::max(1.0, std::ceil(limit * kBytesPerHighLimit * high.packets / high.charged));
  const double burst = packets * high.bytes / high.packets;
  return burst / (burst + low.bytes / low.packets);
}

// Weights that differ, and yet each send one packet a turn.
std::optional<std::string> alike_weights(std::span<const sm::ArbitrationEntry> table,
                                         const BusyVls& busy) {
  std::map<std::uint8_t, std::uint32_t> small;  // a weight and its packet
  for (const auto& [vl, weight] : table) {
    const auto packet = busy.find(vl);
    if (packet != busy.end() && packets_in_turn(weight, packet->second) == 1) {
      small.emplace(weight, packet->second);
    }
  }
  if (small.size() < 2) {
    return std::nullopt;
  }
  std::vector<std::string> weights;
  weights.reserve(small.size());
  for (const auto& [weight, packet] : small) {
    weights.push_back(std::to_string(weight));
  }
  const std::uint32_t packet = small.rbegin()->second;
  return fmt::format(
      "the weights {} all act alike: each sends one packet a turn, as a packet of {} bytes takes a "
      "weight of {}",
      report::listed(weights), packet, raw(blocks_for(charged_bytes(packet))));
}

}  // namespace

std::map<Vl, double> shares_of(const sm::PortQos& tables, const BusyVls& busy) {
  const Round high(tables.high, busy);
  const Round low(tables.low, busy);
  const double high_share = share_of_high_table(high, low, tables.high_limit);
  std::map<Vl, double> shares;
  for (const auto& [vl, packet] : busy) {
    shares[vl] = 0;
  }
  for (const auto& [vl, bytes] : high.bytes_by_vl) {
    shares[vl] += high_share * bytes / high.bytes;
  }
  for (const auto& [vl, bytes] : low.bytes_by_vl) {
    shares[vl] += (1 - high_share) * bytes / low.bytes;
  }
  return shares;
}

std::vector<std::string> arbitration_mistakes(const sm::PortQos& tables, const BusyVls& busy,
                                              std::optional<Vl> only) {
  const Round high(tables.high, busy);
  const Round low(tables.low, busy);
  std::vector<std::string> mistakes;
  for (const auto& [vl, packet] : busy) {
    if (high.bytes_by_vl.contains(vl) || only.value_or(vl) != vl) {
      continue;
    }
    if (!low.bytes_by_vl.contains(vl)) {
      mistakes.push_back(fmt::format(
          "VL{} has weight 0 in both tables, so it never sends, even on an idle link", raw(vl)));
    } else if (tables.high_limit == kNoHighLimit && high.packets > 0) {
      mistakes.push_back(
          fmt::format("a high limit of 255 is no limit, so VL{} gets nothing while VL{} is busy",
                      raw(vl), raw(high.bytes_by_vl.begin()->first)));
    }
  }
  for (const auto* table : {&tables.high, &tables.low}) {
    if (const auto mistake = alike_weights(*table, busy)) {
      mistakes.push_back(*mistake);
    }
  }
  return mistakes;
}

std::optional<std::string> mapping_mistake(Sl sl, Vl asked, VlCount operational) {
  if (asked == kManagementVl) {
    return fmt::format("SL{} maps to VL15, which drops its packets", raw(sl));
  }
  if (const Vl folded = sm::fold_vl(asked, operational); folded != asked) {
    return fmt::format("SL{} maps to VL{}, beyond the link's {}, so it gets VL{}", raw(sl),
                       raw(asked), report::counted(count_of(operational), "operational VL"),
                       raw(folded));
  }
  return std::nullopt;
}

}  // namespace verbena::qos_tools
