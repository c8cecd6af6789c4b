#pragma once

#include <span>
#include <vector>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::platform {

// Sets measured VL shares beside predicted ones, for the few busiest ports that carried several
// VLs. Ports with similar shares are listed once. If no port carried several VLs, it takes the
// busiest port.
std::vector<report::PortShares> compare_vl_shares(const Platform& platform,
                                                  std::span<const report::PortResult> ports);

}  // namespace verbena::platform
