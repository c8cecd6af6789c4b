#pragma once

#include <optional>

#include "verbena/host/sm/routing/routes.hpp"

namespace verbena::sm {

// The tables that `before` had, for the nodes of `now`, if the subnet has only lost links and nodes
// since. Nothing if it has gained any, or if a LID or a link's rate has changed.
std::optional<LinearTables> tables_to_keep(const Subnet& now, const Subnet& before,
                                           const PackedTables& tables);

}  // namespace verbena::sm
