#pragma once

#include <span>

#include "verbena/host/sm/lids.hpp"
#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/warning_log.hpp"

namespace verbena::sm {

// The base LID that each port named in the tables had when they were dumped.
LidsByGuid dumped_lids(std::span<const LoadedTable> dump);

// The dump's tables, loops and holes included, with each entry that names a port moved to the LID
// that the port has now.
LinearTables adopt_tables(const Subnet& subnet, std::span<const LoadedTable> dump,
                          WarningLog& warnings);

}  // namespace verbena::sm
