#include "verbena/cosim/formats/label_table.hpp"

#include <functional>

namespace verbena::formats {

std::uint32_t LabelTable::number_of(std::string_view label) {
  std::uint32_t& slot = slot_for(label);
  if (slot != kFree) {
    return slot;
  }
  const auto added = static_cast<std::uint32_t>(ends_.size());
  slot = added;
  characters_ += label;
  ends_.push_back(static_cast<std::uint32_t>(characters_.size()));
  if (2 * ends_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), kFree);
    for (std::uint32_t number = 0; number <= added; ++number) {
      slot_for(this->label(number)) = number;
    }
  }
  return added;
}

std::string_view LabelTable::label(std::uint32_t number) const {
  const std::uint32_t begin = number == 0 ? 0 : ends_[number - 1];
  return std::string_view(characters_).substr(begin, ends_[number] - begin);
}

std::uint32_t& LabelTable::slot_for(std::string_view wanted) {
  for (std::size_t at = std::hash<std::string_view>{}(wanted);; ++at) {
    std::uint32_t& slot = slots_[at & (slots_.size() - 1)];
    if (slot == kFree || label(slot) == wanted) {
      return slot;
    }
  }
}

}  // namespace verbena::formats
