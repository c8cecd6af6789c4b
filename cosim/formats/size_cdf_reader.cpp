#include "verbena/cosim/formats/size_cdf_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

using CdfPoint = traffic::SizeDistribution::Point;

constexpr double kLargestCdfSize = 0x1p31;
// A sum of rounded probabilities may miss 1 by this much.
constexpr double kCdfRounding = 1e-3;

std::string_view unquoted_cell(std::string_view cell) {
  const bool is_quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return is_quoted ? text::trim(cell.substr(1, cell.size() - 2)) : cell;
}

// The cells that are not empty. A unit or a percent sign stays with the number before it.
std::vector<std::string> cdf_cells(std::string_view line) {
  std::string spaced(line.substr(0, line.find('#')));
  // Beside another separator, a comma within a number is that number's own.
  const bool has_separator = spaced.find_first_of(";\t") != std::string::npos;
  std::ranges::replace(spaced, ';', ' ');
  if (!has_separator) {
    std::ranges::replace(spaced, ',', ' ');
  }
  std::vector<std::string> cells;
  for (text::Scanner scanner(spaced); !scanner.at_end();) {
    std::string_view word = scanner.word();
    word.remove_suffix(word.ends_with(',') ? 1 : 0);
    word = unquoted_cell(word);
    if (word.empty()) {
      continue;
    }
    const bool is_unit =
        word == "%" || (text::is_letter(word[0]) && parse_bytes("1" + std::string(word)));
    if (is_unit && !cells.empty()) {
      cells.back() += word;
    } else {
      cells.emplace_back(word);
    }
  }
  return cells;
}

bool starts_like_a_number(std::string_view cell) {
  return text::is_digit(cell[0]) ||
         (cell.size() > 1 && text::contains("+-.", cell.substr(0, 1)) && text::is_digit(cell[1]));
}

// A title, the columns' names, or the mean on a line of its own.
bool is_heading(std::string_view line, const std::vector<std::string>& cells) {
  if (starts_like_a_number(cells[0])) {
    return cells.size() == 1 && line.find_first_of(",;") == std::string_view::npos;
  }
  return cells.size() != 2 || !starts_like_a_number(cells[1]);
}

double cdf_size(std::string_view cell, const Origin& origin) {
  const std::optional<double> bytes = parse_bytes(cell);
  if (!bytes || *bytes < 0 || *bytes > kLargestCdfSize) {
    throw InputError(origin, text::quote(cell) + " is not a size from 0 to 2GiB, such as 1500");
  }
  if (cell.size() > 4 && cell[cell.size() - 4] == '.' &&
      std::ranges::all_of(cell.substr(cell.size() - 3), text::is_digit)) {
    throw InputError(
        origin,
        text::quote(cell) +
            " may have a decimal point or a thousands separator; write whole bytes without either");
  }
  return *bytes;
}

double cdf_probability(std::string_view cell, const Origin& origin) {
  const bool is_percent = cell.ends_with('%');
  std::string digits(cell.substr(0, cell.size() - (is_percent ? 1 : 0)));
  std::ranges::replace(digits, ',', '.');
  double value = 0;
  const char* const end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value);
  if (parsed.ec != std::errc{} || parsed.ptr != end || !std::isfinite(value) || value < 0) {
    throw InputError(origin, text::quote(cell) + " is not a probability, such as 0.25 or 25%");
  }
  return is_percent ? value / 100 : value;
}

CdfPoint cdf_point(const std::vector<std::string>& cells, const Origin& origin) {
  if (cells.size() != 2) {
    throw InputError(
        origin,
        fmt::format("expected a size in bytes and a cumulative probability, but the line has {}",
                    cells.size() == 1
                        ? "only one value"
                        : "more values; write numbers with a decimal point and no grouping, and "
                          "leave out other columns (the three of ns-2's files may count packets)"));
  }
  return {cdf_size(cells[0], origin), cdf_probability(cells[1], origin)};
}

void require_rise(const CdfPoint& before, const CdfPoint& point, const Origin& origin) {
  if (point.bytes < before.bytes) {
    throw InputError(
        origin, fmt::format("sizes must not fall, but {} follows {}", point.bytes, before.bytes));
  }
  if (point.probability < before.probability) {
    throw InputError(
        origin, fmt::format("probabilities are cumulative and must not fall, but {} follows {}",
                            point.probability, before.probability));
  }
}

}  // namespace

traffic::SizeDistribution read_size_cdf(const TextFile& file) {
  std::vector<CdfPoint> points;
  Origin origin{file.name()};
  for (const TextFile::Line& line : file.lines()) {
    const std::vector<std::string> cells = cdf_cells(line.text);
    if (cells.empty() || (points.empty() && is_heading(line.text, cells))) {
      continue;
    }
    origin = file.origin(line);
    const CdfPoint point = cdf_point(cells, origin);
    if (!points.empty()) {
      require_rise(points.back(), point, origin);
    }
    points.push_back(point);
  }
  if (points.empty()) {
    throw InputError(origin, "has no line with a size and a cumulative probability");
  }
  const double last = points.back().probability;
  if (std::abs(last - 1) > kCdfRounding && std::abs(last / 100 - 1) > kCdfRounding) {
    throw InputError(origin, fmt::format("the last cumulative probability must be 1, or 100 in "
                                         "percent, not {}; is the file cut short?",
                                         last));
  }
  for (CdfPoint& point : points) {
    point.probability /= last;
  }
  return traffic::SizeDistribution(std::move(points));
}

}  // namespace verbena::formats
