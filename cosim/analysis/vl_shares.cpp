#include "verbena/cosim/analysis/vl_shares.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_model.hpp"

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

// An arbiter with the port's tables is offered packets of the port's mean size on every VL in use.
void add_weights(const Platform& platform, const report::PortResult& port,
                 report::PortShares& shares) {
  using blocks::VlArbiter;
  constexpr unsigned kGrants = 100'000;
  blocks::VlArbiterModel arbiter;
  const std::uint8_t limit = platform.peek<regs::port::HighLimit>(port.port).limit;
  arbiter.write_high_limit(limit);
  shares.high_limit = limit;
  for (unsigned index = 0; index < 2 * VlArbiter::kTableEntries; ++index) {
    const auto entry = platform.peek<regs::port::Arbitration>(port.port, index);
    arbiter.write_entry(index, entry);
    const auto lane = std::ranges::find(shares.lanes, entry.vl, &report::LaneShare::vl);
    if (lane != shares.lanes.end()) {
      (index < VlArbiter::kTableEntries ? lane->low_weight : lane->high_weight) += entry.weight;
    }
  }
  const blocks::VlMask ready = vls_in_use(platform, port);
  const auto words = static_cast<std::uint32_t>(port.bytes / port.packets / 4);
  std::array<unsigned, kMaxDataVls> grants{};
  for (unsigned turn = 0; turn < kGrants; ++turn) {
    if (const auto vl = arbiter.grant(ready)) {
      arbiter.charge(words);
      ++grants[raw(*vl)];
    }
  }
  for (report::LaneShare& lane : shares.lanes) {
    lane.by_weights = static_cast<double>(grants[raw(lane.vl)]) / kGrants;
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
