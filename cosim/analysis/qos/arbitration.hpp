#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/analysis/share_predictor.hpp"
#include "verbena/host/sm/options.hpp"

// Finds mistakes in one port's QoS tables. Each is worded as a clause, to follow the port's name.
namespace verbena::qos_tools {

using platform::BusyVls;

// Busy VLs that starve, and weights that differ to no effect. If `only` is given, starvation is
// reported for that VL alone.
std::vector<std::string> arbitration_mistakes(const sm::PortQos& tables, const BusyVls& busy,
                                              std::optional<Vl> only = std::nullopt);

// Reports an SL that is dropped, or folded onto another VL. `asked` is its VL in the user's files.
std::optional<std::string> mapping_mistake(Sl sl, Vl asked, VlCount operational);

}  // namespace verbena::qos_tools
