#pragma once

#include <optional>

#include "verbena/firmware/wire/sa.hpp"
#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

using wire::sa::Rate;

// The nominal one; 0 for a code that names no rate.
BitRate speed_of(Rate rate);
// What rates are ordered by. Those up to QDR are named before 8b/10b coding, so 120 is below 100.
BitRate data_rate_of(Rate rate);
// The fastest of those that are slower.
std::optional<Rate> rate_below(Rate rate);

// The largest packets and the highest rate that some set of ports can all carry.
struct LinkLimits {
  Mtu mtu = Mtu::k4096;
  Rate rate = Rate::k1200;

  static LinkLimits of(const Subnet& subnet, PortRef port);
  // Of all cabled ports.
  static LinkLimits of(const Subnet& subnet);

  void narrow_to(LinkLimits other);
  bool covers(LinkLimits other) const;
};

// Sets Port::data_rate from PortInfo, on the links between switches.
void note_trunk_rates(Subnet& subnet);

}  // namespace verbena::sm
