#pragma once

#include <cstdint>
#include <vector>

#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/groups.hpp"
#include "verbena/host/sm/sa/query.hpp"

namespace verbena::sm {

// The response to any request of the subnet administration class. Joins and leaves change `groups`.
std::vector<std::uint8_t> administer(const Configuration& configuration, Groups& groups,
                                     const SmInfo& self, const Query& query);

std::vector<std::uint8_t> refuse(const Query& query, wire::MadStatus status);

}  // namespace verbena::sm
