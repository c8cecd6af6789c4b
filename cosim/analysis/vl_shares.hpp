#pragma once

#include <span>
#include <vector>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::platform {

// For the few busiest ports at which VLs met, each unlike the others. If they met nowhere, for the
// busiest port alone.
std::vector<report::PortShares> compare_vl_shares(const Platform& platform,
                                                  std::span<const report::PortResult> ports);

}  // namespace verbena::platform
