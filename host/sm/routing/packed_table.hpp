#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "verbena/host/sm/subnet.hpp"

namespace verbena::sm {

// The exit port by LID, up to the subnet's top LID; kNoPort where there is no route.
using LinearTable = std::vector<PortNumber>;
// By NodeIndex, and empty for nodes that are no switch.
using LinearTables = std::vector<LinearTable>;

// The number of LinearForwardingTable attributes that hold the table.
unsigned block_count(const LinearTable& table);

// A LinearTable as the manager keeps it between sweeps: cut into the blocks of the
// LinearForwardingTable attribute, of which all switches share the equal ones. A regular fabric has
// few different blocks, so this takes about a tenth of the memory.
class PackedTable {
 public:
  static std::vector<PackedTable> pack(LinearTables tables);

  std::size_t size() const { return size_; }
  // `lid` must be below size().
  PortNumber operator[](Lid lid) const {
    constexpr unsigned kEntries = wire::linear_table::kBlockEntries;
    return PortNumber{block(raw(lid) / kEntries)[raw(lid) % kEntries]};
  }
  unsigned block_count() const { return static_cast<unsigned>(places_.size()); }
  // The last block is filled up with kNoPort.
  const AttributeData& block(unsigned number) const { return (*blocks_)[places_[number]]; }
  LinearTable unpack() const;

 private:
  std::shared_ptr<const std::deque<AttributeData>> blocks_;
  std::vector<std::uint32_t> places_;  // in `blocks_`, by block number
  std::size_t size_ = 0;
};

// By NodeIndex, and empty for nodes that are no switch.
using PackedTables = std::vector<PackedTable>;

}  // namespace verbena::sm
