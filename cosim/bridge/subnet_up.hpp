#pragma once

#include <string>

#include "verbena/cosim/platform/session.hpp"

namespace verbena::live {

// Tells the session that a subnet manager on the bridge has brought the subnet up. `routing` names
// OpenSM's routing engine. Returns the multicast joins that the session starts as a result.
const platform::GroupJoins& declare_subnet_up(platform::Session& session,
                                              const std::string& routing);

}  // namespace verbena::live
