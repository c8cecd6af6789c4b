#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "verbena/rtl_models/blocks/credit_control/credit_control.hpp"

namespace verbena::blocks {

// It is small and inline, as a port holds it in place.
class CreditControlModel final : public CreditControl {
 public:
  explicit CreditControlModel(BufferSizes sizes = {})
      : per_vl_(raw(sizes.per_vl)), shared_free_(raw(sizes.shared)) {}

  void restart() override {
    for (std::uint8_t vl = 0; vl < kMaxDataVls; ++vl) {
      Lane& lane = lane_of(Vl{vl});
      lane.fctbs = lane.fccl = lane.abr = 0;
    }
  }

  Blocks credits(Vl vl) override {
    const Lane& lane = lane_of(vl);
    const std::uint32_t ahead = wrap(lane.fccl - lane.fctbs);
    // More than that is a limit which lies behind.
    return Blocks{ahead <= wire::flow_control::kMaxCredits ? ahead : 0};
  }

  void sent(Vl vl, Blocks size) override {
    Lane& lane = lane_of(vl);
    lane.fctbs = wrap(lane.fctbs + raw(size));
  }

  void limit_heard(Vl vl, std::uint16_t fccl) override { lane_of(vl).fccl = fccl; }

  Reception received(Vl vl, Blocks size) override {
    Lane& lane = lane_of(vl);
    if (raw(size) > free_blocks(lane)) {
      return {};
    }
    const std::uint16_t before = limit(lane);
    const std::uint32_t loan = std::min(raw(size), shared_free_);
    shared_free_ -= loan;
    lane.borrowed += loan;
    lane.used += raw(size);
    lane.abr = wrap(lane.abr + raw(size));
    return {true, limit(lane) != before};
  }

  bool released(Vl vl, Blocks size) override {
    Lane& lane = lane_of(vl);
    const std::uint16_t before = limit(lane);
    const std::uint32_t repaid = std::min(raw(size), lane.borrowed);
    shared_free_ += repaid;
    lane.borrowed -= repaid;
    lane.used -= raw(size);
    return limit(lane) != before;
  }

  bool total_heard(Vl vl, std::uint16_t fctbs) override {
    Lane& lane = lane_of(vl);
    const bool repaired = lane.abr != fctbs;
    lane.abr = fctbs;
    return repaired;
  }

  Blocks capacity(Vl vl) override { return Blocks{per_vl_ + lane_of(vl).borrowed}; }

  wire::FlowControl update(Vl vl) override {
    const Lane& lane = lane_of(vl);
    return {vl, lane.fctbs, limit(lane)};
  }

 private:
  struct Lane {
    std::uint16_t fctbs = 0;
    std::uint16_t fccl = 0;  // as last heard
    std::uint16_t abr = 0;   // adjusted blocks received
    std::uint32_t used = 0;
    std::uint32_t borrowed = 0;
  };
  using OtherLanes = std::array<Lane, kMaxDataVls - 1>;

  static std::uint16_t wrap(std::uint32_t count) {
    return static_cast<std::uint16_t>(count & wire::flow_control::kCounterMask);
  }
  Lane& lane_of(Vl vl) { return vl == Vl{} ? first_lane_ : (*other_lanes_)[raw(vl) - 1U]; }
  std::uint32_t free_blocks(const Lane& lane) const { return per_vl_ + lane.borrowed - lane.used; }
  std::uint16_t limit(const Lane& lane) const {
    return wrap(lane.abr + std::min(free_blocks(lane), wire::flow_control::kMaxCredits));
  }

  std::uint32_t per_vl_;
  std::uint32_t shared_free_;
  Lane first_lane_;
  std::unique_ptr<OtherLanes> other_lanes_ = std::make_unique<OtherLanes>();
};

}  // namespace verbena::blocks
