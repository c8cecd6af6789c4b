#include "verbena/host/sm/congestion_options.hpp"

#include <algorithm>

namespace verbena::sm {

CongestionOptions CongestionOptions::defaults(CongestionScheme scheme) {
  using namespace wire::congestion::switch_setting;
  CongestionOptions options{
      .enabled = true,
      .switches = {.control_map = kHasVictimMask | kHasThreshold | kHasMarkingRate,
                   .victim_mask = std::nullopt,
                   .threshold = std::nullopt,
                   .marking_rate = std::nullopt},
      .level_map = UINT16_MAX,
      .table = std::nullopt};
  options.levels.fill({.timer = std::nullopt, .increase = std::nullopt});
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

bool CongestionOptions::is_fitted() const {
  return switches.threshold && switches.marking_rate && table &&
         std::ranges::all_of(levels,
                             [](const Level& level) { return level.timer && level.increase; });
}

}  // namespace verbena::sm
