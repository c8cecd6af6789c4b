#include "verbena/host/sm/congestion_options.hpp"

#include <algorithm>

namespace verbena::sm {
namespace {

// Each step adds an eighth of a packet's time or, once that is less, 1/20 to the period.
std::vector<std::uint16_t> default_control_table() {
  using namespace wire::congestion::control_table;
  constexpr unsigned kOnePacket = 1U << kLargestShift;
  std::vector<std::uint16_t> table;
  for (unsigned gap = 0; table.size() < kEntries; gap += std::max(1U, (gap + kOnePacket) / 20)) {
    table.push_back(entry_of(kLargestShift, gap));
  }
  return table;
}

}  // namespace

CongestionOptions CongestionOptions::defaults(CongestionScheme scheme) {
  using namespace wire::congestion::switch_setting;
  CongestionOptions options{
      .enabled = true,
      .switches = {.control_map = kHasVictimMask | kHasThreshold | kHasMarkingRate,
                   .victim_mask = std::nullopt,
                   .threshold = 8},
      .level_map = UINT16_MAX,
      .table = default_control_table()};
  options.levels.fill({.timer = 50, .increase = 1});
  if (scheme == CongestionScheme::kReceiverDriven) {
    options.choose_receiver_driven();
  }
  return options;
}

void CongestionOptions::choose_receiver_driven() {
  switches.control_map |= wire::congestion::switch_setting::kReceiverDriven;
  port_control |= wire::congestion::adapter_setting::kReceiverDriven;
}

bool CongestionOptions::is_receiver_driven() const {
  return (port_control & wire::congestion::adapter_setting::kReceiverDriven) != 0;
}

}  // namespace verbena::sm
