#pragma once

#include <array>
#include <cstdint>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/rtl_models/blocks/block.hpp"

namespace verbena::blocks {

// The state of every TCP connection, by TID. An entry reads as zeros until it is written.
class TcbMemory : public Block {
 public:
  static constexpr unsigned kWords = 32;

  using Entry = std::array<std::uint32_t, kWords>;

  virtual Entry read(Tid tid) = 0;
  virtual void write(Tid tid, const Entry& entry) = 0;
  // The bits in `mask` become those of `value`. The lower halves go to `word`, which is below
  // kWords, and the upper halves to the next word, if there is one.
  virtual void update(Tid tid, unsigned word, std::uint64_t mask, std::uint64_t value) = 0;
};

}  // namespace verbena::blocks
