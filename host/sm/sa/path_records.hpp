#pragma once

#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/groups.hpp"
#include "verbena/host/sm/sa/query.hpp"

namespace verbena::sm {

// The paths that the programmed routes give. An end that the query leaves out is every end port.
void find_paths(const Configuration& configuration, const Groups& groups, const Query& query,
                Answer& answer);

}  // namespace verbena::sm
