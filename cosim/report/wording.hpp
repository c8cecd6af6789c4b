#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/firmware/wire/units.hpp"

// Figures and lists as people read them.
namespace verbena::report {

// "1,114 links", "1 switch". The plural defaults to the noun with an "s".
std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural = {});
std::string with_commas(std::uint64_t count);
// "640 ns", "1.25 ms".
std::string readable(Picoseconds time);
// "67%" for 0.667.
std::string percent(double share);
// "a, b and c", or "a, b, c, d and 7 more".
std::string listed(const std::vector<std::string>& names);
// "flow a", or "flows a and b".
std::string flows_named(const std::vector<std::string>& names);

}  // namespace verbena::report
