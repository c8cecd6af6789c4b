#include "verbena/cosim/report/wording.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace verbena::report {

std::string with_commas(std::uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural) {
  if (count != 1 && !plural.empty()) {
    return fmt::format("{} {}", with_commas(count), plural);
  }
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string readable(Picoseconds time) {
  double value = time.in_nanoseconds();
  for (const char* unit : {"ns", "us", "ms"}) {
    if (value < 999.5) {
      return fmt::format("{:.3g} {}", value, unit);
    }
    value /= 1000;
  }
  return fmt::format("{:.4g} s", value);
}

std::string percent(double share) {
  return share > 0 && share < 0.01 ? "under 1%" : fmt::format("{:.0f}%", share * 100);
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNames = 5;
  if (names.size() <= 1) {
    return names.empty() ? "" : names.front();
  }
  const std::size_t first = std::min(names.size(), kMostNames) - 1;
  return fmt::format(
      "{} and {}", fmt::join(names.begin(), names.begin() + static_cast<long>(first), ", "),
      names.size() <= kMostNames ? names.back() : with_commas(names.size() - first) + " more");
}

std::string flows_named(const std::vector<std::string>& names) {
  return (names.size() == 1 ? "flow " : "flows ") + listed(names);
}

}  // namespace verbena::report
