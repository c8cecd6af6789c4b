#pragma once

#include <string_view>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::formats {

// Whether the text is meant as a generator, such as "star:hosts=8", even a misspelt one.
bool looks_like_generator(std::string_view spec);

// Throws an InputError at `origin`.
Topology generate_topology(std::string_view spec, LinkRate rate, const Origin& origin);

}  // namespace verbena::formats
