#include "verbena/cosim/analysis/share_predictor.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter.hpp"

namespace verbena::platform {
namespace {

constexpr std::uint32_t kBytesPerHighLimit = 4096;

// What the busy VLs send in one pass through a table.
struct TablePass {
  TablePass(std::span<const sm::ArbitrationEntry> table, const BusyVls& busy) {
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

// The high table sends a burst up to its limit, and then the low table sends one packet.
double share_of_high_table(const TablePass& high, const TablePass& low, std::uint8_t limit) {
  if (high.packets == 0) {
    return 0;
  }
  if (low.packets == 0 || limit == blocks::VlArbiter::kNoHighLimit) {
    return 1;
  }
  const double packets =
      std::max(1.0, std::ceil(limit * kBytesPerHighLimit * high.packets / high.charged));
  const double burst = packets * high.bytes / high.packets;
  return burst / (burst + low.bytes / low.packets);
}

}  // namespace

std::uint32_t charged_bytes(std::uint32_t packet_bytes) {
  return packet_bytes / 4 * 4;
}

std::uint32_t packets_in_turn(std::uint8_t weight, std::uint32_t packet_bytes) {
  return (weight * kBlockBytes + charged_bytes(packet_bytes) - 1) / charged_bytes(packet_bytes);
}

std::map<Vl, double> predict_shares(const sm::PortQos& tables, const BusyVls& busy) {
  const TablePass high(tables.high, busy);
  const TablePass low(tables.low, busy);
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

}  // namespace verbena::platform
