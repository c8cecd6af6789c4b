#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "verbena/rtl_models/transport/sequence.hpp"

namespace verbena::chip {

// A set of PSNs that is used up from its lowest.
class PsnRanges {
 public:
  bool empty() const { return end_by_first_.empty(); }
  void clear() { end_by_first_.clear(); }

  void add(PsnRange range) {
    if (range.first < range.end) {
      Psn& end = end_by_first_[range.first];
      end = std::max(end, range.end);
    }
  }

  // Removes all below `floor`, and returns the lowest range that is left.
  std::optional<PsnRange> lowest_from(Psn floor) {
    while (!empty()) {
      const auto [first, end] = *end_by_first_.begin();
      if (first >= floor) {
        return PsnRange{first, end};
      }
      end_by_first_.erase(first);
      add({floor, end});
    }
    return std::nullopt;
  }
  void remove_below(Psn floor) { lowest_from(floor); }

 private:
  std::map<Psn, Psn> end_by_first_;  // they may overlap
};

}  // namespace verbena::chip
