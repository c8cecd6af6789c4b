#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace verbena::formats {

// Each key that a scenario's file or an override gives, with its value as it was written. They lie
// in one string, as a flow for each pair of hosts makes hundreds of thousands of them.
class GivenSettings {
 public:
  void add(std::string_view key, std::string_view value) {
    text_.append(key).append(value);
    sizes_.push_back(
        {static_cast<std::uint32_t>(key.size()), static_cast<std::uint32_t>(value.size())});
  }

  // Calls visit(key, value) in the order of add().
  template <class Visitor>
  void for_each(Visitor visit) const {
    for (std::string_view rest = text_; const Sizes& size : sizes_) {
      visit(rest.substr(0, size.key), rest.substr(size.key, size.value));
      rest.remove_prefix(size.key + size.value);
    }
  }

 private:
  struct Sizes {
    std::uint32_t key;
    std::uint32_t value;
  };

  std::string text_;
  std::vector<Sizes> sizes_;
};

}  // namespace verbena::formats
