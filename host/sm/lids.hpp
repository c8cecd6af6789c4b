#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

using LidsByGuid = std::unordered_map<Guid, Lid>;

// Gives every end port a range of LIDs that all switches can forward. A port keeps the range that
// it has where that is valid; failing that it takes its `preferred` one, and then the lowest free.
// Returns why, if there are too few.
std::optional<std::string> assign_lids(Subnet& subnet, const LidsByGuid& preferred = {});

}  // namespace verbena::sm
