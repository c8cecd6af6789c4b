#include "verbena/cosim/formats/quantities.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <span>
#include <string>

#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

struct Unit {
  std::string_view name;  // in lower case
  double factor;
};

constexpr std::array<Unit, 9> kTimeUnits{{{"ps", 1},
                                          {"ns", 1e3},
                                          {"us", 1e6},
                                          {"\u00b5s", 1e6},
                                          {"\u03bcs", 1e6},
                                          {"ms", 1e9},
                                          {"s", 1e12},
                                          {"min", 60e12},
                                          {"h", 3600e12}}};
constexpr std::array<Unit, 8> kSizeUnits{{{"", 1},
                                          {"b", 1},
                                          {"kb", 1e3},
                                          {"mb", 1e6},
                                          {"gb", 1e9},
                                          {"kib", 1 << 10},
                                          {"mib", 1 << 20},
                                          {"gib", 1 << 30}}};
constexpr std::array<Unit, 5> kRatePrefixes{
    {{"", 1e-9}, {"k", 1e-6}, {"m", 1e-3}, {"g", 1}, {"t", 1e3}}};
constexpr std::array<Unit, 5> kCountsPerSecond{
    {{"", 1}, {"/s", 1}, {"k/s", 1e3}, {"m/s", 1e6}, {"g/s", 1e9}}};
constexpr std::array<Unit, 4> kFrequencyUnits{
    {{"hz", 1}, {"khz", 1e3}, {"mhz", 1e6}, {"ghz", 1e9}}};
constexpr std::array<Unit, 3> kLengthUnits{{{"cm", 0.01}, {"m", 1}, {"km", 1e3}}};

struct Quantity {
  double number;
  std::string_view unit;
};

std::optional<Quantity> split_quantity(std::string_view written) {
  written = text::trim(written);
  double number = 0;
  const char* end = written.end();
  const auto result = std::from_chars(written.begin(), end, number);
  if (result.ec != std::errc{} || !std::isfinite(number)) {
    return std::nullopt;
  }
  return Quantity{number, text::trim({result.ptr, end})};
}

std::optional<double> scale(const Quantity& quantity, std::span<const Unit> units) {
  const std::string name = text::lower_case(quantity.unit);
  for (const Unit& unit : units) {
    if (unit.name == name) {
      return quantity.number * unit.factor;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> parse_picoseconds(std::string_view written) {
  const auto quantity = split_quantity(written);
  if (!quantity) {
    return std::nullopt;
  }
  return quantity->number == 0 && quantity->unit.empty() ? 0 : scale(*quantity, kTimeUnits);
}

std::optional<double> parse_bytes(std::string_view written) {
  const auto quantity = split_quantity(written);
  return quantity ? scale(*quantity, kSizeUnits) : std::nullopt;
}

std::optional<BitRate> parse_bit_rate(std::string_view written) {
  if (const auto link = parse_link_rate(written)) {
    return link->data_rate();
  }
  const auto quantity = split_quantity(written);
  const std::size_t b = quantity ? quantity->unit.find_first_of("bB") : std::string_view::npos;
  if (b == std::string_view::npos) {
    return std::nullopt;
  }
  std::string per_second = text::lower_case(quantity->unit.substr(b + 1));
  std::erase_if(per_second, text::is_blank);
  const bool spells_bit = per_second == "it/s";
  const auto rate = scale({quantity->number, quantity->unit.substr(0, b)}, kRatePrefixes);
  if (!rate || (!spells_bit && per_second != "/s" && per_second != "ps")) {
    return std::nullopt;
  }
  // The one letter whose case has a meaning.
  return BitRate{quantity->unit[b] == 'B' && !spells_bit ? *rate * 8 : *rate};
}

std::optional<double> parse_per_second(std::string_view written) {
  const auto quantity = split_quantity(written);
  return quantity ? scale(*quantity, kCountsPerSecond) : std::nullopt;
}

std::optional<double> parse_hertz(std::string_view written) {
  const auto quantity = split_quantity(written);
  return quantity ? scale(*quantity, kFrequencyUnits) : std::nullopt;
}

std::optional<double> parse_metres(std::string_view written) {
  const auto quantity = split_quantity(written);
  if (!quantity) {
    return std::nullopt;
  }
  return quantity->number == 0 && quantity->unit.empty() ? 0 : scale(*quantity, kLengthUnits);
}

std::optional<LinkWidth> parse_link_width(std::string_view written) {
  text::Scanner scanner(written);
  const auto lanes = text::parse_decimal(scanner.digits());
  for (const LinkWidth width : kLinkWidths) {
    if (lanes == raw(width) && (scanner.rest() == "x" || scanner.rest() == "X")) {
      return width;
    }
  }
  return std::nullopt;
}

std::optional<LaneSpeed> parse_lane_speed(std::string_view written) {
  const std::string name = text::lower_case(text::trim(written));
  for (std::size_t speed = 0; speed < kLaneSpeeds.size(); ++speed) {
    if (name == text::lower_case(kLaneSpeeds[speed].name)) {
      return static_cast<LaneSpeed>(speed);
    }
  }
  return std::nullopt;
}

std::optional<LinkRate> parse_link_rate(std::string_view written) {
  const std::size_t x = written.find_first_of("xX");
  if (x == std::string_view::npos) {
    return std::nullopt;
  }
  const auto width = parse_link_width(written.substr(0, x + 1));
  const auto speed = parse_lane_speed(written.substr(x + 1));
  if (!width || !speed) {
    return std::nullopt;
  }
  return LinkRate{*width, *speed};
}

}  // namespace verbena::formats
