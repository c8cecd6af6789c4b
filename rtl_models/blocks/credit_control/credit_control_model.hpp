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
    first_lane_.restart();
    for (LaneGroup* group = other_lanes_.get(); group != nullptr; group = group->next.get()) {
      std::ranges::for_each(group->lanes, &Lane::restart);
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
    void restart() { fctbs = fccl = abr = 0; }

    std::uint16_t fctbs = 0;
    std::uint16_t fccl = 0;  // as last heard
    std::uint16_t abr = 0;   // adjusted blocks received
    std::uint32_t used = 0;
    std::uint32_t borrowed = 0;
  };

  // VLs 1 to 7, and then 8 to 14, which few fabrics use. Each group is made on first use.
  struct LaneGroup {
    static constexpr unsigned kLanes = (kMaxDataVls - 1) / 2;

    std::array<Lane, kLanes> lanes;
    std::unique_ptr<LaneGroup> next;
  };

  static std::uint16_t wrap(std::uint32_t count) {
    return static_cast<std::uint16_t>(count & wire::flow_control::kCounterMask);
  }
  Lane& lane_of(Vl vl) { return vl == Vl{} ? first_lane_ : other_lane(raw(vl) - 1U); }
  [[gnu::noinline]] Lane& other_lane(unsigned index) {
    for (std::unique_ptr<LaneGroup>* group = &other_lanes_;; group = &(*group)->next) {
      if (!*group) {
        *group = std::make_unique<LaneGroup>();
      }
      if (index < LaneGroup::kLanes) {
        return (*group)->lanes[index];
      }
      index -= LaneGroup::kLanes;
    }
  }
  std::uint32_t free_blocks(const Lane& lane) const { return per_vl_ + lane.borrowed - lane.used; }
  std::uint16_t limit(const Lane& lane) const {
    return wrap(lane.abr + std::min(free_blocks(lane), wire::flow_control::kMaxCredits));
  }

  std::uint32_t per_vl_;
  std::uint32_t shared_free_;
  Lane first_lane_;
  std::unique_ptr<LaneGroup> other_lanes_;
};

}  // namespace verbena::blocks
