#pragma once

#include <optional>
#include <string_view>

#include "verbena/firmware/wire/link.hpp"

// Numbers with units, as users write them. Each gives nothing for text that is not of its kind.
// They are doubles so that the caller can check a limit before anything can overflow.
namespace verbena::formats {

std::optional<double> parse_picoseconds(std::string_view written);  // "10ns", "1.5 ms", "0"
std::optional<double> parse_bytes(std::string_view written);        // "50KiB", "2 kB", "64"
std::optional<BitRate> parse_bit_rate(std::string_view written);    // "126Gb/s", "2GB/s", "4xQDR"
std::optional<double> parse_per_second(std::string_view written);   // "200M/s", "5e6"
std::optional<double> parse_hertz(std::string_view written);        // "1GHz", "50 MHz"
std::optional<double> parse_metres(std::string_view written);       // "3m", "1.5 km", "0"

std::optional<LinkWidth> parse_link_width(std::string_view written);  // "4x"
std::optional<LaneSpeed> parse_lane_speed(std::string_view written);  // "QDR"
std::optional<LinkRate> parse_link_rate(std::string_view written);    // "4xQDR"

}  // namespace verbena::formats
