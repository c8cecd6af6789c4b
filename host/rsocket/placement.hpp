#pragma once

#include <map>
#include <set>

#include "verbena/host/rsocket/queue_pair.hpp"

// Direct data placement: who may write where.
namespace verbena::rsocket {

// Our buffers that the peer may write into. Each takes an entry of the peer's table.
class Exports {
 public:
  struct Change {
    std::uint32_t index;
    Mapping mapping;
  };

  void map(ibv_pd* domain, std::span<std::uint8_t> buffer, std::uint64_t offset,
           std::uint32_t table_size);
  void unmap(std::span<std::uint8_t> buffer);
  // An entry that the peer has yet to hear of.
  std::optional<Change> take_change();

 private:
  struct Entry {
    Mapping mapping;
    MemoryRegion region;
  };

  std::vector<Entry> entries_;
  std::set<std::uint32_t> changed_;
};

// The peer's buffers that we may write into.
class Imports {
 public:
  void set(std::uint32_t index, const Mapping& mapping) { entries_[index] = mapping; }
  // From `offset` to the end of the mapping that holds it.
  std::optional<Sge> find(std::uint64_t offset) const;

 private:
  std::map<std::uint32_t, Mapping> entries_;
};

}  // namespace verbena::rsocket
