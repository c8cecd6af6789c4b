#pragma once

#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/groups.hpp"
#include "verbena/host/sm/sa/query.hpp"

namespace verbena::sm {

// Answers a MultiPathRecord with PathRecords from any of its sources to any of its destinations.
void find_multipaths(const Configuration& configuration, const Groups& groups, const Query& query,
                     Answer& answer);

}  // namespace verbena::sm
