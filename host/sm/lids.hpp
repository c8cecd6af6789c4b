#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

using LidsByGuid = std::unordered_map<Guid, Lid>;

struct LidRange {
  Lid base{};
  std::uint8_t lmc = 0;
};

// What each port was last given, whether or not it is still in the subnet.
using LidHistory = std::unordered_map<Guid, LidRange>;

// Gives every end port a range of LIDs that all switches can forward. A port keeps the range that
// it has where that is valid; failing that it takes the one that it had, its `preferred` one, or
// the lowest free. The ranges of absent ports go last. Returns why, if there are too few.
std::optional<std::string> assign_lids(Subnet& subnet, const LidsByGuid& preferred = {},
                                       const LidHistory& history = {});

// Records the present ranges, and forgets absent ports whose LIDs have gone to others.
void remember_lids(const Subnet& subnet, LidHistory& history);

}  // namespace verbena::sm
