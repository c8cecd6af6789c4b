#pragma once

#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/groups.hpp"
#include "verbena/host/sm/sa/query.hpp"

// The methods of MCMemberRecord.
namespace verbena::sm {

// Creates the group if need be.
void join_group(const Configuration& configuration, Groups& groups, const Query& query,
                Answer& answer);
// The answer has the join states that the port still holds.
void leave_group(Groups& groups, const Query& query, Answer& answer);

// One record for each member if the query is trusted or asks about ports or join states, and
// else one for each group.
void find_members(const Configuration& configuration, const Groups& groups, const Query& query,
                  Answer& answer);

}  // namespace verbena::sm
