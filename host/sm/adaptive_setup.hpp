#pragma once

#include "verbena/host/sm/adaptive_options.hpp"
#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/routing/routes.hpp"

namespace verbena::sm {

// Writes a switch's adaptive routing afresh. `table` must last until the requests are settled.
void program_adaptive(Agents& agents, NodeIndex node, const AdaptiveOptions& options,
                      const AdaptiveTable& table);

}  // namespace verbena::sm
