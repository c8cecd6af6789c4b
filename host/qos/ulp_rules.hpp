#pragma once

#include "verbena/host/qos/statement.hpp"
#include "verbena/host/sm/policy/qos_policy.hpp"

namespace verbena::qos {

// The rule for which a line of qos-ulps is short, less its level. A group that it needs is added
// to `groups`. Throws InputError.
sm::MatchRule ulp_rule(const Statement& line, std::vector<sm::QosGroup>& groups);

}  // namespace verbena::qos
