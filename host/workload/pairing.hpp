#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "verbena/host/workload/profile.hpp"
#include "verbena/host/workload/random.hpp"

namespace verbena::traffic {

// A place in a flow's list of receivers, if any.
using Place = std::optional<std::size_t>;

constexpr bool has_fixed_partner(Pattern pattern) {
  return pattern == Pattern::kShift || pattern == Pattern::kPermutation;
}

// For a shift or a permutation: each sender's one receiver, or none where that could only be the
// sender itself. `own_places` has each sender's own place among the receivers.
std::vector<Place> choose_partners(const Profile& profile, std::span<const Place> own_places,
                                   std::size_t receivers, Random random);

}  // namespace verbena::traffic
