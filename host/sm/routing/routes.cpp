#include "verbena/host/sm/routing/routes.hpp"

#include <algorithm>
#include <cstring>

namespace verbena::sm {

namespace lft = wire::linear_table;

unsigned block_count(const LinearTable& table) {
  return static_cast<unsigned>((table.size() + lft::kBlockEntries - 1) / lft::kBlockEntries);
}

AttributeData linear_block(const LinearTable& table, unsigned block) {
  static_assert(sizeof(AttributeData) == lft::kBlockEntries * sizeof(PortNumber));
  AttributeData data;
  data.fill(raw(kNoPort));
  if (const std::size_t first = std::size_t{block} * data.size(); first < table.size()) {
    std::memcpy(data.data(), &table[first], std::min(data.size(), table.size() - first));
  }
  return data;
}

}  // namespace verbena::sm
