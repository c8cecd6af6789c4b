#pragma once

#include <cstdint>

#include "verbena/firmware/wire/field.hpp"
#include "verbena/rtl_models/blocks/block.hpp"

namespace verbena::blocks {

// The CRC of iSCSI and of iWARP's MPA, over a stream that comes in pieces of any size. Streams take
// turns by saving value() and giving it to resume().
class Crc32c : public Block {
 public:
  // The CRC of no bytes, and so where a stream begins.
  static constexpr std::uint32_t kEmpty = 0;

  virtual void resume(std::uint32_t crc) = 0;
  virtual void append(wire::ConstBytes bytes) = 0;
  // Of the stream so far. Its least significant byte goes on the wire first.
  virtual std::uint32_t value() = 0;
};

}  // namespace verbena::blocks
