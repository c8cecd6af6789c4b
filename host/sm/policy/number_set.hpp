#pragma once

#include <cstdint>
#include <vector>

namespace verbena::sm {

// A list of numbers and ranges, such as "7-9, 11".
class NumberSet {
 public:
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t last = 0;

    bool operator==(const Range&) const = default;
  };

  NumberSet() = default;
  explicit NumberSet(std::vector<Range> ranges);

  bool empty() const { return ranges_.empty(); }
  bool contains(std::uint64_t number) const;
  // Ascending; no two overlap or touch.
  const std::vector<Range>& ranges() const { return ranges_; }

 private:
  std::vector<Range> ranges_;
};

}  // namespace verbena::sm
