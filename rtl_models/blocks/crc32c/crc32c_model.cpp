#include "verbena/rtl_models/blocks/crc32c/crc32c_model.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <climits>

namespace verbena::blocks {

// ISA-L counts in an int, only reads through its pointer, and leaves both inversions to its caller.
void Crc32cModel::append(wire::ConstBytes bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min<std::size_t>(bytes.size(), INT_MAX);
    crc_ = ~crc32_iscsi(const_cast<std::uint8_t*>(bytes.data()), static_cast<int>(count), ~crc_);
    bytes = bytes.subspan(count);
  }
}

}  // namespace verbena::blocks
