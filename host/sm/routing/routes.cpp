#include "verbena/host/sm/routing/routes.hpp"

namespace verbena::sm {

namespace lft = wire::linear_table;

unsigned block_count(const LinearTable& table) {
  return static_cast<unsigned>((table.size() + lft::kBlockEntries - 1) / lft::kBlockEntries);
}

AttributeData linear_block(const LinearTable& table, unsigned block) {
  const unsigned first = block * lft::kBlockEntries;
  AttributeData data{};
  for (unsigned entry = 0; entry < lft::kBlockEntries; ++entry) {
    lft::kPorts[entry].set(data, first + entry < table.size() ? table[first + entry] : kNoPort);
  }
  return data;
}

}  // namespace verbena::sm
