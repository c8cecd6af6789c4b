#pragma once

#include <array>
#include <string_view>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::formats {

// OpenSM's options that name a file which it reads from its own configuration folder by default.
inline constexpr std::array<std::string_view, 6> kOpenSmFileOptions{
    "partition_config_file", "qos_policy_file",    "torus_config",
    "prefix_routes_file",    "node_name_map_name", "per_module_logging_file"};

// The routing_engine of an opensm.conf, with commas between the engines. Empty if it has none.
std::string read_routing_engines(const TextFile& config);

// Takes from a site's opensm.conf what else Verbena must know to run OpenSM with it: the manager's
// port and the files that it names. sm.host takes precedence, so read it first.
void read_opensm_launch_options(const TextFile& config, Scenario& scenario);

}  // namespace verbena::formats
