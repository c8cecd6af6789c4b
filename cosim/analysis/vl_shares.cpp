#include "verbena/cosim/analysis/vl_shares.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "verbena/cosim/analysis/port_tables.hpp"
#include "verbena/cosim/analysis/share_predictor.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter.hpp"

namespace verbena::platform {
namespace {

constexpr std::size_t kMostPortsCompared = 6;

// Those that sent, and those that only waited.
blocks::VlMask vls_in_use(const Platform& platform, const report::PortResult& port) {
  blocks::VlMask vls = 0;
  for (std::uint8_t vl = 0;
       const link::OutputLane& lane : platform.port(port.port).egress().lanes()) {
    if (port.vl_bytes[vl] > 0 || !lane.empty()) {
      vls |= blocks::mask_of(Vl{vl});
    }
    ++vl;
  }
  return vls;
}

std::uint64_t data_bytes(const report::PortResult& port) {
  return std::reduce(port.vl_bytes.begin(), port.vl_bytes.end());
}

std::vector<report::LaneShare> measured_shares(const Platform& platform,
                                               const report::PortResult& port) {
  std::vector<report::LaneShare> lanes;
  const auto bytes = static_cast<double>(data_bytes(port));
  for (unsigned rest = vls_in_use(platform, port); rest != 0; rest &= rest - 1) {
    const int vl = std::countr_zero(rest);
    lanes.push_back(
        {.vl = static_cast<Vl>(vl), .measured = static_cast<double>(port.vl_bytes[vl]) / bytes});
  }
  return lanes;
}

unsigned total_weight(std::span<const sm::ArbitrationEntry> table, Vl vl) {
  unsigned total = 0;
  for (const sm::ArbitrationEntry& entry : table) {
    total += entry.vl == vl ? entry.weight : 0U;
  }
  return total;
}

// The prediction assumes that every VL in use is saturated with packets of the port's mean size.
void add_weights(const Platform& platform, const report::PortResult& port,
                 report::PortShares& shares) {
  const sm::PortQos tables = read_arbitration(platform, port.port);
  BusyVls busy;
  for (const report::LaneShare& lane : shares.lanes) {
    busy[lane.vl] = static_cast<std::uint32_t>(port.bytes / port.packets);
  }
  const std::map<Vl, double> predicted = predict_shares(tables, busy);
  shares.high_limit = tables.high_limit;
  for (report::LaneShare& lane : shares.lanes) {
    lane.high_weight = total_weight(tables.high, lane.vl);
    lane.low_weight = total_weight(tables.low, lane.vl);
    lane.by_weights = predicted.at(lane.vl);
  }
}

}  // namespace

std::vector<report::PortShares> compare_vl_shares(const Platform& platform,
                                                  std::span<const report::PortResult> ports) {
  std::vector<const report::PortResult*> busy;
  for (const report::PortResult& port : ports) {
    if (data_bytes(port) > 0 && port.packets > 0) {
      busy.push_back(&port);
    }
  }
  std::ranges::stable_sort(busy, std::greater(), &report::PortResult::utilisation);
  const auto lone = std::ranges::stable_partition(
      busy, [&](const auto* port) { return std::popcount(vls_in_use(platform, *port)) > 1; });
  busy.resize(std::min(busy.size(), std::max<std::size_t>(busy.size() - lone.size(), 1)));

  std::vector<report::PortShares> compared;
  for (const report::PortResult* port : busy) {
    const std::vector<report::LaneShare> lanes = measured_shares(platform, *port);
    const auto alike = std::ranges::find_if(compared, [&](const report::PortShares& other) {
      return std::ranges::equal(lanes, other.lanes, [](const auto& a, const auto& b) {
        return a.vl == b.vl && std::abs(a.measured - b.measured) < 0.05;
      });
    });
    if (alike != compared.end()) {
      ++alike->ports_alike;
    } else if (compared.size() < kMostPortsCompared) {
      compared.push_back({.port = port->port, .lanes = lanes});
      add_weights(platform, *port, compared.back());
    }
  }
  return compared;
}

}  // namespace verbena::platform
