#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace verbena::formats {

// Numbers a schedule's labels from 0, in the order in which they first appear. There may be ten
// million, and it takes a third of the memory of a std::unordered_map.
class LabelTable {
 public:
  std::uint32_t number_of(std::string_view label);
  std::string_view label(std::uint32_t number) const;

 private:
  static constexpr std::uint32_t kFree = UINT32_MAX;

  std::uint32_t& slot_for(std::string_view wanted);

  std::string characters_;
  std::deque<std::uint32_t> ends_;  // of each label in `characters_`
  // Open addressing with linear probing. The size is a power of two, and at most half are used.
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16, kFree);
};

}  // namespace verbena::formats
