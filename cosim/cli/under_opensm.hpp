#pragma once

#include <optional>
#include <string>

#include "verbena/cosim/platform/session.hpp"

namespace verbena::cli {

// Has OpenSM bring the subnet up. It stays for the traffic only if there are faults for it to mend.
// Returns the routing engine that it used.
std::string run_under_opensm(platform::Session& session,
                             const std::optional<std::string>& log_folder);

}  // namespace verbena::cli
