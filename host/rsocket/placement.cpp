#include "verbena/host/rsocket/placement.hpp"

#include <algorithm>
#include <limits>

namespace verbena::rsocket {
namespace {

bool holds(const Mapping& mapping, std::uint64_t offset) {
  return offset >= mapping.offset && offset - mapping.offset < mapping.memory.length;
}

}  // namespace

void Exports::map(ibv_pd* domain, std::span<std::uint8_t> buffer, std::uint64_t offset,
                  std::uint32_t table_size) {
  require(!buffer.empty() && buffer.size() <= std::numeric_limits<std::uint32_t>::max(), EINVAL);
  Mapping mapping{offset,
                  {.address = reinterpret_cast<std::uintptr_t>(buffer.data()),
                   .length = static_cast<std::uint32_t>(buffer.size())}};
  const auto overlaps = [&](const Entry& other) {
    return other.region && (holds(other.mapping, offset) || holds(mapping, other.mapping.offset));
  };
  require(std::ranges::none_of(entries_, overlaps), EEXIST);
  const auto index = static_cast<std::uint32_t>(
      std::ranges::find_if(entries_, [](const Entry& entry) { return !entry.region; }) -
      entries_.begin());
  require(index < table_size, ENOMEM);

  MemoryRegion region(checked(ibv_reg_mr(domain, buffer.data(), buffer.size(),
                                         IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)));
  mapping.memory.key = region->rkey;
  if (index == entries_.size()) {
    entries_.emplace_back();
  }
  entries_[index] = {mapping, std::move(region)};
  changed_.insert(index);
}

void Exports::unmap(std::span<std::uint8_t> buffer) {
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& each) {
    return each.region && each.region->addr == buffer.data() &&
           each.region->length == buffer.size();
  });
  require(entry != entries_.end(), EINVAL);
  *entry = {};
  changed_.insert(static_cast<std::uint32_t>(entry - entries_.begin()));
}

std::optional<Exports::Change> Exports::take_change() {
  if (changed_.empty()) {
    return std::nullopt;
  }
  const std::uint32_t index = changed_.extract(changed_.begin()).value();
  return Change{index, entries_[index].mapping};
}

std::optional<Sge> Imports::find(std::uint64_t offset) const {
  for (const auto& [index, mapping] : entries_) {
    if (holds(mapping, offset)) {
      const auto skipped = static_cast<std::uint32_t>(offset - mapping.offset);
      return Sge{mapping.memory.address + skipped, mapping.memory.key,
                 mapping.memory.length - skipped};
    }
  }
  return std::nullopt;
}

}  // namespace verbena::rsocket
