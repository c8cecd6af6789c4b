#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::platform {

// Why some ports were roots of congestion, or ran full.
struct RootCause {
  std::optional<report::Finding> fault;  // of the cabling or the routes, as the audit words it
  std::string explanation;               // whole sentences; empty if the roots speak for themselves
  std::vector<PortRef> roots;            // in the order given; a fault may have none
};

// Sorts the roots by their causes. It also returns the faults whose bottlenecks ran full.
std::vector<RootCause> find_root_causes(const Platform& platform, const report::Results& results,
                                        std::vector<PortRef> roots);

}  // namespace verbena::platform
