#pragma once

#include <optional>

#include "verbena/cosim/analysis/audit/routes.hpp"

namespace verbena::audit {

// What hosts get when each sends to one other at full rate, as means over random permutations.
struct PermutationRates {
  unsigned permutations = 0;
  // Effective bisection bandwidth, as Hoefler et al. define it: each flow gets an equal share of
  // its most crowded link. It is a share of the sender's link.
  double effective_bisection = 0;
  // With credit flow control, where a crowded link also holds up the flows that queue behind it.
  double mean_gbps = 0;  // of payload
  double share_of_link = 0;
};

// Nothing if fewer than two hosts are cabled to switches.
std::optional<PermutationRates> rate_permutations(const formats::Scenario& scenario,
                                                  const Routes& routes);

}  // namespace verbena::audit
