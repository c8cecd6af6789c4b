#include "verbena/host/sm/policy/number_set.hpp"

#include <algorithm>

namespace verbena::sm {

NumberSet::NumberSet(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::first);
  for (const Range& range : ranges) {
    if (!empty() && (range.first == 0 || range.first - 1 <= ranges_.back().last)) {
      ranges_.back().last = std::max(ranges_.back().last, range.last);
    } else {
      ranges_.push_back(range);
    }
  }
}

bool NumberSet::contains(std::uint64_t number) const {
  const auto range = std::ranges::lower_bound(ranges_, number, {}, &Range::last);
  return range != ranges_.end() && range->first <= number;
}

}  // namespace verbena::sm
