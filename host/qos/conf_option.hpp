#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos {

// One line of opensm.conf.
struct ConfOption {
  std::string_view key;
  std::string_view value;
  Origin origin;

  static ConfOption parse(std::string_view line, const Origin& origin) {
    text::Scanner scanner(line.substr(0, line.find('#')));
    const std::string_view key = scanner.word();
    std::string_view value = scanner.rest();
    if (value.size() >= 2 && value.front() == value.back() &&
        (value.front() == '"' || value.front() == '\'')) {
      value = value.substr(1, value.size() - 2);
    }
    return {key, value, origin};
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(origin, fmt::format("{}: {}", key, cause));
  }

  bool boolean() const {
    if (value != "TRUE" && value != "FALSE") {
      fail("must be TRUE or FALSE, in capitals, not " + text::quote(value));
    }
    return value == "TRUE";
  }

  unsigned number(std::string_view digits, const char* what, unsigned most) const {
    const auto parsed = text::parse_c_number(digits);
    if (!parsed || *parsed > most) {
      fail(fmt::format("{} must be from 0 to {}, not {}", what, most, text::quote(digits)));
    }
    return static_cast<unsigned>(*parsed);
  }

  std::vector<std::string_view> list(std::size_t most) const {
    auto items = text::split(value, ',');
    if (items.size() > 1 && items.back().empty()) {
      items.pop_back();
    }
    if (items.size() > most) {
      fail(fmt::format("has {} entries, and the table holds {}", items.size(), most));
    }
    return items;
  }
};

}  // namespace verbena::qos
