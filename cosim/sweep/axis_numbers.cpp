#include "verbena/cosim/sweep/axis_numbers.hpp"

#include <optional>
#include <string_view>

#include "verbena/cosim/formats/quantities.hpp"

namespace verbena::sweep {
namespace {

std::optional<double> parse_gigabits_per_second(std::string_view written) {
  const auto rate = formats::parse_bit_rate(written);
  if (!rate || formats::parse_link_rate(written)) {
    return std::nullopt;
  }
  return rate->gigabits_per_second;
}

}  // namespace

std::vector<double> axis_numbers(const std::vector<std::string>& values) {
  // A number without a unit reads as bytes.
  for (const auto parse :
       {formats::parse_bytes, formats::parse_picoseconds, parse_gigabits_per_second,
        formats::parse_per_second, formats::parse_hertz, formats::parse_metres}) {
    std::vector<double> numbers;
    for (std::string value : values) {
      std::erase(value, '_');  // as in TOML's 1_000
      if (const std::optional<double> number = parse(value)) {
        numbers.push_back(*number);
      }
    }
    if (numbers.size() == values.size()) {
      return numbers;
    }
  }
  return {};
}

}  // namespace verbena::sweep
