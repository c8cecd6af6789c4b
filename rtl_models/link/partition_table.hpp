#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"

namespace verbena::link {

inline constexpr unsigned kFullMember = 0x8000;

constexpr bool same_partition(PKey one, PKey other) {
  return (raw(one) & ~kFullMember) != 0 && ((raw(one) ^ raw(other)) & ~kFullMember) == 0;
}

// Two limited members of a partition may not talk.
constexpr bool may_talk(PKey one, PKey other) {
  return same_partition(one, other) && ((raw(one) | raw(other)) & kFullMember) != 0;
}

// A port's P_Key table. Entries that were never written are 0.
class PartitionTable {
 public:
  PKey at(unsigned index) const {
    if (index == 0) {
      return first_;
    }
    return index < keys_.size() ? keys_[index] : PKey{};
  }

  void set(unsigned index, PKey key) {
    if (key != at(index)) {
      keys_.resize(std::max<std::size_t>(keys_.size(), index + 1));
      keys_[index] = key;
      first_ = keys_.front();
    }
  }

  // The first entry that admits a packet with this key.
  std::optional<unsigned> find(PKey key) const {
    for (unsigned index = 0; index == 0 || index < keys_.size(); ++index) {
      if (may_talk(at(index), key)) {
        return index;
      }
    }
    return std::nullopt;
  }

  // True if the owner of this table is at least the member that the key claims.
  bool covers(PKey key) const {
    return std::ranges::any_of(
        keys_, [key](PKey entry) { return same_partition(entry, key) && raw(entry) >= raw(key); });
  }

 private:
  PKey first_{};  // a copy, which spares most packets a cache miss
  std::vector<PKey> keys_;
};

}  // namespace verbena::link
