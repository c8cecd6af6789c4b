#pragma once

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/formats/settings.hpp"

namespace verbena::formats {

// Light takes this long for a metre of fibre, and a signal in copper about as long.
inline constexpr Picoseconds kDelayOfAMetre = nanoseconds(5);

// A cable's delay, from `wire_delay` or from the key `length_key`. Nothing if neither is there.
std::optional<Picoseconds> read_delay(TableReader& keys, std::string_view length_key);

// The [cable.NAME] tables. A later one overrides an earlier.
void read_cables(const Setting* tables, const NodeNames& names, Scenario& scenario);

}  // namespace verbena::formats
