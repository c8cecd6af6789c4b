#pragma once

#include <vector>

#include "verbena/cosim/formats/scenario.hpp"

namespace verbena::platform {

// Where the subnet manager runs: by default on the first host of the part of the fabric that has
// the most hosts. Throws InputError if no host has a cable.
formats::PortRef manager_port(const formats::Scenario& scenario);

// Both ends of every cable that a manager on this adapter's port can reach.
std::vector<formats::PortRef> subnet_ports(const formats::Topology& topology,
                                           formats::PortRef member);

}  // namespace verbena::platform
