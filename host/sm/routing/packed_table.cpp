#include "verbena/host/sm/routing/packed_table.hpp"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_map>

namespace verbena::sm {
namespace {

constexpr std::size_t kBlockEntries = wire::linear_table::kBlockEntries;
static_assert(sizeof(AttributeData) == kBlockEntries * sizeof(PortNumber));

AttributeData cut_block(const LinearTable& table, unsigned number) {
  const std::size_t first = number * kBlockEntries;
  AttributeData block;
  block.fill(raw(kNoPort));
  std::memcpy(block.data(), &table[first], std::min(kBlockEntries, table.size() - first));
  return block;
}

}  // namespace

unsigned block_count(const LinearTable& table) {
  return static_cast<unsigned>((table.size() + kBlockEntries - 1) / kBlockEntries);
}

PackedTables PackedTable::pack(LinearTables tables) {
  const auto blocks = std::make_shared<std::deque<AttributeData>>();
  std::unordered_map<std::string_view, std::uint32_t> places;  // the keys lie in `blocks`
  const auto place_of = [&](const AttributeData& block) {
    const auto* const bytes = reinterpret_cast<const char*>(blocks->emplace_back(block).data());
    const auto [known, is_new] =
        places.try_emplace({bytes, block.size()}, static_cast<std::uint32_t>(blocks->size() - 1));
    if (!is_new) {
      blocks->pop_back();
    }
    return known->second;
  };

  PackedTables all(tables.size());
  for (std::size_t node = 0; node < tables.size(); ++node) {
    const LinearTable table = std::move(tables[node]);  // freed as soon as it is packed
    PackedTable& packed = all[node];
    packed.blocks_ = blocks;
    packed.size_ = table.size();
    packed.places_.resize(sm::block_count(table));
    for (unsigned number = 0; number < packed.block_count(); ++number) {
      packed.places_[number] = place_of(cut_block(table, number));
    }
  }
  return all;
}

LinearTable PackedTable::unpack() const {
  LinearTable table(block_count() * kBlockEntries);
  for (unsigned number = 0; number < block_count(); ++number) {
    std::memcpy(&table[number * kBlockEntries], block(number).data(), kBlockEntries);
  }
  table.resize(size_);
  return table;
}

}  // namespace verbena::sm
