#pragma once

#include "verbena/host/qos/statement.hpp"
#include "verbena/host/sm/policy/qos_policy.hpp"

namespace verbena::qos {

// Expands a line of qos-ulps into the match rule that it abbreviates, without its level. A port
// group that the rule needs is added to `groups`. Throws InputError.
sm::MatchRule ulp_rule(const Statement& line, std::vector<sm::QosGroup>& groups);

}  // namespace verbena::qos
