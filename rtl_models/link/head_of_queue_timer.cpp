#include "verbena/rtl_models/link/head_of_queue_timer.hpp"

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {

Picoseconds HeadOfQueueTimer::lifetime() const {
  return nanoseconds(std::int64_t{4096} << egress_.port_.policy().hoq_life);
}

void HeadOfQueueTimer::cancel() {
  lanes_ = {};
  ++generation_;
}

void HeadOfQueueTimer::start() {
  for (std::size_t vl = 0; const OutputLane& lane : egress_.lanes()) {
    Lane& seen = lanes_[vl++];
    if (seen.bytes_sent != lane.bytes_sent) {
      seen.bytes_sent = lane.bytes_sent;
      seen.expired_in_a_row = 0;
    }
    seen.waiting = !lane.empty();
  }
  egress_.head_timer_wanted_ = false;
  sim::Calendar& calendar = egress_.port_.calendar();
  calendar.at<&HeadOfQueueTimer::check>(calendar.now() + Picoseconds{lifetime().count / 2}, this,
                                        generation_);
}

void HeadOfQueueTimer::check(std::uint32_t generation) {
  if (generation != generation_) {
    return;
  }
  const Picoseconds now = egress_.port_.calendar().now();
  for (std::size_t index = 0; index < egress_.lanes().size(); ++index) {
    const auto vl = static_cast<Vl>(index);
    const Lane& seen = lanes_[index];
    if (seen.stalled_until <= now) {
      egress_.discarding_ &= static_cast<blocks::VlMask>(~blocks::mask_of(vl));
    }
    if (seen.waiting && seen.bytes_sent == egress_.lane_of(vl).bytes_sent) {
      expire_head(vl);
    }
  }
  if (egress_.queued_ == 0) {
    egress_.end_stall(now);
  } else {
    egress_.transmit();  // a shorter packet may now be at the head, and have enough credits
  }
  if ((egress_.queued_ | egress_.discarding_) != 0) {
    start();
  } else {
    egress_.head_timer_wanted_ = true;
  }
}

// VLStallCount discards in a row stall the VL, which then discards everything for eight lifetimes.
void HeadOfQueueTimer::expire_head(Vl vl) {
  constexpr std::int64_t kStallLifetimes = 8;
  Port& port = egress_.port_;
  Lane& seen = lanes_[raw(vl)];
  const bool stalls =
      port.policy().vl_stall_count != 0 && ++seen.expired_in_a_row >= port.policy().vl_stall_count;
  if (stalls) {
    seen.expired_in_a_row = 0;
    seen.stalled_until = port.calendar().now() + lifetime() * kStallLifetimes;
    egress_.discarding_ |= blocks::mask_of(vl);
  }
  do {
    egress_.refuse(egress_.dequeue(vl), PortCounter::kHeadOfQueueDiscards);
  } while (stalls && !egress_.lane_of(vl).empty());
}

}  // namespace verbena::link
