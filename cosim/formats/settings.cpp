#include "verbena/cosim/formats/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

template <class Number>
std::optional<Number> parse_whole(const std::string& written) {
  Number value{};
  const char* end = written.data() + written.size();
  const auto result = std::from_chars(written.data(), end, value);
  return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

template <class Parse>
auto quantity(const Setting& setting, Parse parse, std::string_view expected,
              std::string_view least, std::string_view most) {
  const auto value = parse(setting.text);
  if (!value) {
    setting.reject(expected);
  }
  if (*value < parse(least).value() || *value > parse(most).value()) {
    setting.reject(fmt::format("from {} to {}", least, most));
  }
  return *value;
}

void require_table(const Setting* setting) {
  if (setting != nullptr && setting->kind != Setting::Kind::kTable) {
    setting->reject("a table");
  }
}

}  // namespace

Setting& Setting::member(std::string_view member_name, const Origin& added_at) {
  const auto found = std::ranges::find(members, member_name, &Setting::name);
  return found != members.end() ? *found : add(member_name, added_at);
}

Setting& Setting::add(std::string_view member_name, const Origin& added_at) {
  members.push_back({.name = std::string(member_name),
                     .key = key + (key.empty() ? "" : ".") + std::string(member_name),
                     .origin = added_at});
  return members.back();
}

void Setting::fail(const std::string& cause) const {
  throw InputError(origin, key + ' ' + cause);
}

void Setting::reject(std::string_view expected) const {
  std::string shown = kind == Kind::kString ? text::quote(text) : text;
  if (kind == Kind::kTable || kind == Kind::kList) {
    shown = kind == Kind::kTable ? "a table" : "a list";
  }
  fail(fmt::format("must be {}, not {}", expected, shown));
}

const std::string& Setting::string() const {
  if (kind != Kind::kString || text.empty()) {
    reject("a name in quotes");
  }
  return text;
}

std::filesystem::path Setting::path() const {
  return folder ? *folder / string() : std::filesystem::path(string());
}

bool Setting::boolean() const {
  return choice<bool>({{"true", true}, {"false", false}});
}

std::int64_t Setting::integer(std::int64_t least, std::int64_t most) const {
  const auto value = parse_whole<std::int64_t>(text);
  if (!value || *value < least || *value > most) {
    reject(fmt::format("a whole number from {} to {}", least, most));
  }
  return *value;
}

double Setting::number(double least, double most) const {
  const auto value = parse_whole<double>(text);
  if (!value || std::isnan(*value) || *value < least || *value > most) {
    reject(fmt::format("a number from {} to {}", least, most));
  }
  return *value;
}

Picoseconds Setting::time(std::string_view least, std::string_view most) const {
  constexpr std::string_view kExpected = "a time with a unit (ps, ns, us, ms, s, min or h)";
  return {std::llround(quantity(*this, parse_picoseconds, kExpected, least, most))};
}

std::uint32_t Setting::bytes(std::string_view least, std::string_view most) const {
  constexpr std::string_view kExpected = "a size in B, kB, MB, GB, KiB, MiB or GiB";
  constexpr double kRoundingError = 1e-5;
  const double count = quantity(*this, parse_bytes, kExpected, least, most);
  if (std::abs(count - std::round(count)) > kRoundingError) {
    reject("a whole number of bytes");
  }
  return static_cast<std::uint32_t>(std::llround(count));
}

BitRate Setting::bit_rate(std::string_view least, std::string_view most) const {
  return quantity(*this, parse_bit_rate, R"(a rate such as "100Gb/s" or "4xEDR")", least, most);
}

double Setting::per_second(std::string_view least, std::string_view most) const {
  return quantity(*this, parse_per_second, R"(a rate such as "200M/s")", least, most);
}

double Setting::hertz(std::string_view least, std::string_view most) const {
  return quantity(*this, parse_hertz, "a frequency with a unit (Hz, kHz, MHz or GHz)", least, most);
}

double Setting::metres(std::string_view least, std::string_view most) const {
  return quantity(*this, parse_metres, "a length with a unit (cm, m or km)", least, most);
}

LinkRate Setting::link_rate() const {
  const auto rate = parse_link_rate(text);
  if (!rate) {
    reject(
        "a width (1x, 2x, 4x, 8x, 12x) and a speed (SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR) "
        "such as \"4xQDR\"");
  }
  return *rate;
}

std::span<const Setting> Setting::items() const {
  if (kind != Kind::kList) {
    return {this, 1};
  }
  if (members.empty()) {
    fail("must not be an empty list");
  }
  return members;
}

std::size_t Setting::one_of(const std::vector<std::string_view>& names) const {
  const auto found = std::ranges::find(names, text::lower_case(text));
  if (found == names.end()) {
    reject(fmt::format("one of {}", fmt::join(names, ", ")));
  }
  return found - names.begin();
}

TableReader::TableReader(const Setting* table) : table_(table) {
  require_table(table);
}

const Setting* TableReader::find(std::string_view name) {
  if (std::ranges::find(known_, name) == known_.end()) {
    known_.push_back(name);
  }
  if (table_ == nullptr) {
    return nullptr;
  }
  const auto found = std::ranges::find(table_->members, name, &Setting::name);
  return found == table_->members.end() ? nullptr : &*found;
}

void TableReader::finish() const {
  for (const Setting& member : named_tables(table_)) {
    if (std::ranges::find(known_, member.name) != known_.end()) {
      continue;
    }
    std::string hint = text::suggestion(member.name, known_);
    if (hint.empty()) {
      hint = fmt::format("; expected one of {}", fmt::join(known_, ", "));
    }
    const char* what = member.kind == Setting::Kind::kTable ? "table" : "key";
    throw InputError(member.origin,
                     fmt::format("unknown {} {}{}", what, text::quote(member.key), hint));
  }
}

std::span<const Setting> named_tables(const Setting* table) {
  require_table(table);
  return table == nullptr ? std::span<const Setting>() : table->members;
}

}  // namespace verbena::formats
