#pragma once

#include <unordered_map>

#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory.hpp"

namespace verbena::blocks {

class TcbMemoryModel final : public TcbMemory {
 public:
  Entry read(Tid tid) override;
  void write(Tid tid, const Entry& entry) override;
  void update(Tid tid, unsigned word, std::uint64_t mask, std::uint64_t value) override;

 private:
  std::unordered_map<Tid, Entry> entries_;  // only those ever changed
};

}  // namespace verbena::blocks
