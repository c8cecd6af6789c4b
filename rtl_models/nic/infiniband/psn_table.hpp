#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace verbena::chip {

// What a NIC remembers of each peer of its light contexts: a hash table with key and value in one
// word, as a fabric can have millions of pairs. Entries are never removed one by one.
template <unsigned ValueBits>
class PsnTable {
 public:
  std::optional<std::uint64_t> find(std::uint64_t key) const {
    const std::uint64_t entry = slots_.empty() ? kEmpty : slots_[place_of(key)];
    return entry == kEmpty ? std::nullopt : std::optional(entry & kValueMask);
  }

  // The key must be shorter than 64 - ValueBits bits.
  void set(std::uint64_t key, std::uint64_t value) {
    if (size_ * 4 >= slots_.size() * 3) {
      grow();
    }
    std::uint64_t& slot = slots_[place_of(key)];
    size_ += slot == kEmpty ? 1 : 0;
    slot = key << ValueBits | value;
  }

 private:
  static constexpr std::uint64_t kEmpty = ~std::uint64_t{0};
  static constexpr std::uint64_t kValueMask = (std::uint64_t{1} << ValueBits) - 1;

  // Fibonacci hashing, then linear probing.
  std::size_t place_of(std::uint64_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = (key * 0x9E37'79B9'7F4A'7C15) >> 36 & mask;
    while (slots_[place] != kEmpty && slots_[place] >> ValueBits != key) {
      place = (place + 1) & mask;
    }
    return place;
  }

  void grow() {
    const std::size_t size = slots_.empty() ? 4 : slots_.size() * 2;
    for (const std::uint64_t entry : std::exchange(slots_, std::vector(size, kEmpty))) {
      if (entry != kEmpty) {
        slots_[place_of(entry >> ValueBits)] = entry;
      }
    }
  }

  std::vector<std::uint64_t> slots_;
  std::size_t size_ = 0;
};

}  // namespace verbena::chip
