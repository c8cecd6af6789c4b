#include "verbena/host/qos/statement.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "verbena/host/sm/policy/pkeys.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos {
namespace {

std::size_t find_unquoted(std::string_view line, char wanted) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == wanted) {
      return at;
    }
    if (const auto close = line[at] == '"' ? line.find('"', at + 1) : at;
        close != std::string_view::npos) {
      at = close;
    }
  }
  return std::string_view::npos;
}

}  // namespace

std::vector<Statement> Statement::all_of(const TextFile& file) {
  std::vector<Statement> all;
  for (const TextFile::Line& line : file.lines()) {
    const std::string_view code = text::trim(line.text.substr(0, find_unquoted(line.text, '#')));
    if (code.empty()) {
      continue;
    }
    const bool continues = !all.empty() && all.back().key != "use" &&
                           (all.back().value.ends_with(',') || code.starts_with(','));
    if (continues) {
      all.back().value.append(" ").append(code);
    } else if (const auto colon = code.find(':'); colon == std::string_view::npos) {
      all.push_back({std::string(code), "", false, file.origin(line)});
    } else {
      all.push_back({std::string(text::trim(code.substr(0, colon))),
                     std::string(text::trim(code.substr(colon + 1))), true, file.origin(line)});
    }
  }
  return all;
}

void Statement::fail(const std::string& cause) const {
  throw InputError(origin, fmt::format("{}: {}", key, cause));
}

void Statement::reject(std::string_view block, std::span<const std::string_view> known) const {
  const std::string hint = text::suggestion(key, known);
  throw InputError(
      origin,
      fmt::format("{} does not belong in {}{}", text::quote(key), block,
                  hint.empty() ? fmt::format("; expected {}", fmt::join(known, ", ")) : hint));
}

std::uint64_t Statement::number(std::string_view digits, std::uint64_t least,
                                std::uint64_t most) const {
  const auto parsed = text::parse_c_number(digits);
  if (!parsed || *parsed < least || *parsed > most) {
    const bool is_octal = !parsed && digits.starts_with('0') && text::parse_decimal(digits);
    fail(fmt::format(
        "expected a number {}, not {}{}",
        most == UINT64_MAX ? "of up to 64 bits" : fmt::format("from {} to {}", least, most),
        text::quote(digits), is_octal ? "; a leading 0 means octal" : ""));
  }
  return *parsed;
}

std::vector<std::string_view> Statement::items() const {
  std::vector<std::string_view> found;
  for (std::string_view rest = value;;) {
    const std::size_t comma = find_unquoted(rest, ',');
    found.push_back(text::trim(rest.substr(0, comma)));
    if (found.back().empty()) {
      fail(value.empty() ? "has no value" : "has an empty item in its list");
    }
    if (comma == std::string_view::npos) {
      return found;
    }
    rest.remove_prefix(comma + 1);
  }
}

std::vector<sm::NumberSet::Range> Statement::ranges(std::uint64_t most) const {
  std::vector<sm::NumberSet::Range> found;
  for (const std::string_view item : items()) {
    const auto ends = text::split(item, '-');
    if (ends.size() > 2 || ends.front().empty() || ends.back().empty()) {
      fail("expected a number or FIRST-LAST, not " + text::quote(item));
    }
    const auto [first, last] =
        std::minmax({number(ends.front(), 0, most), number(ends.back(), 0, most)});
    found.push_back({first, last});
  }
  return found;
}

std::vector<sm::NumberSet::Range> Statement::pkey_ranges() const {
  std::vector<sm::NumberSet::Range> found = ranges(UINT16_MAX);
  for (sm::NumberSet::Range& range : found) {
    constexpr std::uint64_t kMask = raw(sm::kDefaultPartition);
    const auto [first, last] = std::minmax({range.first & kMask, range.last & kMask});
    range = {first, last};
  }
  return found;
}

std::vector<Name> Statement::names() const {
  std::vector<Name> found;
  for (const std::string_view item : items()) {
    Name name;
    bool quoted = false;
    for (const char c : item) {
      quoted ^= c == '"';
      name.shown.append(c != '"' ? 1 : 0, c);
      name.compared.append(c != '"' && (quoted || !text::is_blank(c)) ? 1 : 0, c);
    }
    name.compared = std::string(text::trim(name.compared));
    if (quoted || name.compared.empty()) {
      fail(quoted ? "a quote is not closed" : "a name is empty");
    }
    found.push_back(std::move(name));
  }
  return found;
}

Name Statement::name() const {
  std::vector<Name> all = names();
  if (all.size() != 1) {
    fail("takes one name; put a name that has a comma in quotes");
  }
  return std::move(all.front());
}

}  // namespace verbena::qos
