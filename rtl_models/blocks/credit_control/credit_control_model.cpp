#include "verbena/rtl_models/blocks/credit_control/credit_control_model.hpp"

#include <algorithm>

namespace verbena::blocks {
namespace {

using wire::flow_control::kMaxCredits;

std::uint16_t wrap(std::uint32_t count) {
  return static_cast<std::uint16_t>(count & wire::flow_control::kCounterMask);
}

}  // namespace

void CreditControlModel::restart() {
  for (Lane& lane : lanes_) {
    lane.fctbs = lane.fccl = lane.abr = 0;
  }
}

Blocks CreditControlModel::credits(Vl vl) {
  const Lane& lane = lanes_[raw(vl)];
  const std::uint32_t ahead = wrap(lane.fccl - lane.fctbs);
  // More than that is a limit which lies behind.
  return Blocks{ahead <= kMaxCredits ? ahead : 0};
}

void CreditControlModel::sent(Vl vl, Blocks size) {
  Lane& lane = lanes_[raw(vl)];
  lane.fctbs = wrap(lane.fctbs + raw(size));
}

void CreditControlModel::limit_heard(Vl vl, std::uint16_t fccl) {
  lanes_[raw(vl)].fccl = fccl;
}

CreditControl::Reception CreditControlModel::received(Vl vl, Blocks size) {
  Lane& lane = lanes_[raw(vl)];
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

bool CreditControlModel::released(Vl vl, Blocks size) {
  Lane& lane = lanes_[raw(vl)];
  const std::uint16_t before = limit(lane);
  const std::uint32_t repaid = std::min(raw(size), lane.borrowed);
  shared_free_ += repaid;
  lane.borrowed -= repaid;
  lane.used -= raw(size);
  return limit(lane) != before;
}

bool CreditControlModel::total_heard(Vl vl, std::uint16_t fctbs) {
  Lane& lane = lanes_[raw(vl)];
  const bool repaired = lane.abr != fctbs;
  lane.abr = fctbs;
  return repaired;
}

Blocks CreditControlModel::capacity(Vl vl) {
  return Blocks{per_vl_ + lanes_[raw(vl)].borrowed};
}

wire::FlowControl CreditControlModel::update(Vl vl) {
  const Lane& lane = lanes_[raw(vl)];
  return {vl, lane.fctbs, limit(lane)};
}

std::uint16_t CreditControlModel::limit(const Lane& lane) const {
  return wrap(lane.abr + std::min(free_blocks(lane), kMaxCredits));
}

}  // namespace verbena::blocks
