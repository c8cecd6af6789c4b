#pragma once

#include "verbena/rtl_models/blocks/crc32c/crc32c.hpp"

namespace verbena::blocks {

class Crc32cModel final : public Crc32c {
 public:
  void resume(std::uint32_t crc) override { crc_ = crc; }
  void append(wire::ConstBytes bytes) override;
  std::uint32_t value() override { return crc_; }

 private:
  std::uint32_t crc_ = kEmpty;
};

}  // namespace verbena::blocks
