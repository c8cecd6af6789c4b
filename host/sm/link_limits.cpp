#include "verbena/host/sm/link_limits.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace verbena::sm {
namespace {

namespace port_info = wire::port_info;

template <class Fits>
std::optional<Rate> fastest_that(BitRate (*measure)(Rate), Fits fits) {
  std::optional<Rate> best;
  for (unsigned code = raw(Rate::k2point5); code <= raw(Rate::k1200); ++code) {
    const auto rate = static_cast<Rate>(code);
    if (fits(measure(rate)) && (!best || measure(rate) > measure(*best))) {
      best = rate;
    }
  }
  return best;
}

// FDR10 passes for QDR, as it does in PortInfo. A switch's port 0 has the capabilities of all.
double lane_speed(const Port& port, const Port& capable) {
  constexpr std::array kBase{0.0, 2.5, 5.0, 10.0, 0.0};
  constexpr std::array kExtended{0.0, 14.0, 25.0, 50.0, 100.0};
  constexpr double kXdr = 200;
  if (capable.has_capability(port_info::kHasCapabilityMask2) &&
      (port_info::kCapabilityMask2.get(capable.info) & port_info::kHasExtendedSpeeds2) != 0 &&
      port_info::kLinkSpeedExt2Active.get(port.info) != 0) {
    return kXdr;
  }
  const unsigned extended = port_info::kLinkSpeedExtActive.get(port.info);
  if (extended != 0 && capable.has_capability(port_info::kHasExtendedSpeeds)) {
    return kExtended[std::bit_width(extended)];
  }
  return kBase[std::bit_width(port_info::kLinkSpeedActive.get(port.info))];
}

unsigned lanes(const Port& port) {
  const auto* const width =
      std::ranges::find(kLinkWidths, port_info::kLinkWidthActive.get(port.info), width_bit);
  return width == kLinkWidths.end() ? 0 : raw(*width);
}

}  // namespace

BitRate speed_of(Rate rate) {
  return {wire::sa::nominal_mbps(rate) / 1e3};
}

BitRate data_rate_of(Rate rate) {
  return {speed_of(rate).gigabits_per_second * (rate <= Rate::k120 ? 0.8 : 1)};
}

std::optional<Rate> rate_below(Rate rate) {
  return fastest_that(data_rate_of, [&](BitRate speed) { return speed < data_rate_of(rate); });
}

// A field that the port leaves blank, as a switch's port 0 may, sets no limit.
LinkLimits LinkLimits::of(const Subnet& subnet, PortRef port) {
  const Port& known = subnet[port];
  const Node& node = subnet[port.node];
  LinkLimits limits;
  const Mtu cap = port_info::kMtuCap.get(known.info);
  for (const Mtu mtu : {cap, known.peer ? port_info::kNeighborMtu.get(known.info) : cap}) {
    if (mtu >= Mtu::k256) {
      limits.mtu = std::min(limits.mtu, mtu);
    }
  }
  const double link = lanes(known) * lane_speed(known, node.is_switch() ? node.ports[0] : known);
  limits.rate = fastest_that(speed_of, [link](BitRate speed) {
                  return speed <= BitRate{link};
                }).value_or(limits.rate);
  return limits;
}

LinkLimits LinkLimits::of(const Subnet& subnet) {
  LinkLimits limits = of(subnet, subnet.manager);
  for (const Node& node : subnet.nodes) {
    for (const Port& port : node.ports) {
      if (port.peer) {
        limits.narrow_to(of(subnet, *port.peer));
      }
    }
  }
  return limits;
}

void LinkLimits::narrow_to(LinkLimits other) {
  mtu = std::min(mtu, other.mtu);
  rate = std::ranges::min(rate, other.rate, {}, data_rate_of);
}

void note_trunk_rates(Subnet& subnet) {
  for (std::uint32_t node = 0; node < subnet.nodes.size(); ++node) {
    for (unsigned number = 1; number <= subnet.nodes[node].port_count(); ++number) {
      const PortRef ref{NodeIndex{node}, static_cast<PortNumber>(number)};
      if (Port& port = subnet[ref];
          port.peer && subnet[ref.node].is_switch() && subnet[port.peer->node].is_switch()) {
        port.data_rate = data_rate_of(LinkLimits::of(subnet, ref).rate);
      }
    }
  }
}

bool LinkLimits::covers(LinkLimits other) const {
  return mtu >= other.mtu && data_rate_of(rate) >= data_rate_of(other.rate);
}

}  // namespace verbena::sm
