#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory_model.hpp"

namespace verbena::blocks {

TcbMemory::Entry TcbMemoryModel::read(Tid tid) {
  const auto found = entries_.find(tid);
  return found == entries_.end() ? Entry{} : found->second;
}

void TcbMemoryModel::write(Tid tid, const Entry& entry) {
  entries_[tid] = entry;
}

void TcbMemoryModel::update(Tid tid, unsigned word, std::uint64_t mask, std::uint64_t value) {
  Entry& entry = entries_[tid];
  for (; mask != 0 && word < kWords; ++word, mask >>= 32, value >>= 32) {
    entry[word] = static_cast<std::uint32_t>((entry[word] & ~mask) | (value & mask));
  }
}

}  // namespace verbena::blocks
