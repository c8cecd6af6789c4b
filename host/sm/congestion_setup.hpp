#pragma once

#include "verbena/host/sm/congestion_options.hpp"
#include "verbena/host/sm/smp_queue.hpp"
#include "verbena/host/sm/warning_log.hpp"

namespace verbena::sm {

// Sends a node its congestion settings. They go by LID, so its ports must be active. A node that
// an earlier sweep has set is passed over, and one that lacks the agent only earns a warning.
void program_congestion(SmpQueue& queue, const Subnet& subnet, NodeIndex node,
                        const CongestionOptions& options, WarningLog& warnings);

}  // namespace verbena::sm
