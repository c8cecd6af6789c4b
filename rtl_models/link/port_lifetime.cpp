// The head-of-queue lifetime and stalled VLs. While packets wait, one timer looks at all VLs twice
// a lifetime, so a head goes after between a half and a whole of it.

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {
namespace {

using blocks::mask_of;
using blocks::VlMask;

constexpr unsigned kLongestLife = 19;
constexpr std::int64_t kStallLifetimes = 8;

Picoseconds lifetime(const regs::port::Policy& policy) {
  return nanoseconds(std::int64_t{4096} << policy.hoq_life);
}

}  // namespace

void Port::write(regs::port::Policy policy) {
  const bool same_life = policy.hoq_life == policy_.hoq_life;
  policy_ = policy;
  if (!same_life) {
    restart_head_watch();
  }
}

void Port::restart_head_watch() {
  if (head_watch_) {
    *head_watch_ = {.generation = head_watch_->generation + 1};
  }
  stalled_ = 0;
  watch_wanted_ = policy_.hoq_life <= kLongestLife;
  if (watch_wanted_ && queued_ != 0) {
    watch_heads();
  }
}

void Port::watch_heads() {
  if (!head_watch_) {
    head_watch_ = std::make_unique<HeadWatch>();
  }
  for (std::size_t vl = 0; vl < lane_count_; ++vl) {
    HeadWatch::Lane& seen = head_watch_->lanes[vl];
    if (seen.bytes_sent != lanes()[vl].bytes_sent) {
      seen.bytes_sent = lanes()[vl].bytes_sent;
      seen.expired_in_a_row = 0;
    }
    seen.waiting = !lanes()[vl].empty();
  }
  watch_wanted_ = false;
  context_.calendar.at<&Port::check_heads>(
      context_.calendar.now() + Picoseconds{lifetime(policy_).count / 2}, this,
      head_watch_->generation);
}

void Port::check_heads(std::uint32_t generation) {
  if (generation != head_watch_->generation) {
    return;
  }
  for (std::size_t index = 0; index < lane_count_; ++index) {
    const auto vl = static_cast<Vl>(index);
    const HeadWatch::Lane& seen = head_watch_->lanes[index];
    if (seen.stalled_until <= context_.calendar.now()) {
      stalled_ &= static_cast<VlMask>(~mask_of(vl));
    }
    if (seen.waiting && seen.bytes_sent == lane_of(vl).bytes_sent) {
      expire_head(vl);
    }
  }
  if (queued_ == 0) {
    end_wait(context_.calendar.now());
  } else {
    // A shorter packet may now be at the head, and fit.
    transmit();
  }
  if ((queued_ | stalled_) != 0) {
    watch_heads();
  } else {
    watch_wanted_ = true;
  }
}

void Port::expire_head(Vl vl) {
  HeadWatch::Lane& seen = head_watch_->lanes[raw(vl)];
  const bool stalls =
      policy_.vl_stall_count != 0 && ++seen.expired_in_a_row >= policy_.vl_stall_count;
  if (stalls) {
    seen.expired_in_a_row = 0;
    seen.stalled_until = context_.calendar.now() + lifetime(policy_) * kStallLifetimes;
    stalled_ |= mask_of(vl);
  }
  OutputLane& lane = lane_of(vl);
  do {
    sim::Packet& packet = lane.pop();
    if (lane.empty()) {
      queued_ &= static_cast<VlMask>(~mask_of(vl));
    }
    refuse(packet, PortCounter::kHeadOfQueueDiscards);
  } while (stalls && !lane.empty());
}

}  // namespace verbena::link
