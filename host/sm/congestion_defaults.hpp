#pragma once

#include <vector>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/host/sm/congestion_options.hpp"

namespace verbena::sm {

// What the defaults follow. OpenSM gives all nodes the same settings, so there is one for a fabric.
struct FabricScale {
  // A longer timer would serve a larger incast, but make every other sender slow to recover.
  static constexpr unsigned kMostHosts = 1024;

  unsigned hosts = 0;
  BitRate link;  // the median of the hosts' data rates
  Mtu mtu = Mtu::k4096;

  // From the data rate of each host's link.
  static FabricScale of(std::vector<BitRate> links, Mtu mtu);
};

// Gives a value to each option that `options` leaves to the fabric.
CongestionOptions fit_to_fabric(CongestionOptions options, const FabricScale& fabric);

}  // namespace verbena::sm
