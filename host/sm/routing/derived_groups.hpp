#pragma once

#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/warning_log.hpp"

namespace verbena::sm {

// The groups of adaptive routing for tables that someone else has computed, by rules that are not
// known here. A port joins a group if the tables lead on from it by a route that is no longer, and
// if no packet that leaves its fixed route there can become part of a credit loop between hosts.
AdaptiveTables derive_groups(const Subnet& subnet, const LinearTables& tables,
                             WarningLog& warnings);

}  // namespace verbena::sm
