#include "verbena/host/text/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "verbena/host/text/text.hpp"

namespace verbena::text {
namespace {

constexpr std::size_t kLongestWord = 128;  // the distance is quadratic

// Edits that turn one into the other; swapping two neighbours counts as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> known) {
  const std::string typed = lower_case(word.substr(0, kLongestWord));
  std::optional<std::string_view> best;
  std::size_t best_distance = SIZE_MAX;
  for (const std::string_view candidate : known) {
    const std::string meant = lower_case(candidate.substr(0, kLongestWord));
    const std::size_t distance = edit_distance(typed, meant);
    const bool abbreviates = typed.size() >= 3 && contains(meant, typed);
    const bool close = abbreviates || distance <= std::max<std::size_t>(1, typed.size() / 3);
    if (close && distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  const auto meant = nearest(word, known);
  return meant ? "; did you mean " + quote(*meant) + '?' : "";
}

}  // namespace verbena::text
