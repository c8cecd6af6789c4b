#pragma once

#include <array>

#include "verbena/rtl_models/blocks/credit_control/credit_control.hpp"

namespace verbena::blocks {

class CreditControlModel final : public CreditControl {
 public:
  explicit CreditControlModel(BufferSizes sizes)
      : per_vl_(raw(sizes.per_vl)), shared_free_(raw(sizes.shared)) {}

  void restart() override;
  Blocks credits(Vl vl) override;
  void sent(Vl vl, Blocks size) override;
  void limit_heard(Vl vl, std::uint16_t fccl) override;
  Reception received(Vl vl, Blocks size) override;
  bool released(Vl vl, Blocks size) override;
  bool total_heard(Vl vl, std::uint16_t fctbs) override;
  Blocks capacity(Vl vl) override;
  wire::FlowControl update(Vl vl) override;

 private:
  struct Lane {
    std::uint16_t fctbs = 0;
    std::uint16_t fccl = 0;  // as last heard
    std::uint16_t abr = 0;   // adjusted blocks received
    std::uint32_t used = 0;
    std::uint32_t borrowed = 0;
  };

  std::uint32_t free_blocks(const Lane& lane) const { return per_vl_ + lane.borrowed - lane.used; }
  std::uint16_t limit(const Lane& lane) const;

  std::uint32_t per_vl_;
  std::uint32_t shared_free_;
  std::array<Lane, kMaxDataVls> lanes_;
};

}  // namespace verbena::blocks
