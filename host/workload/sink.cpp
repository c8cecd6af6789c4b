#include "verbena/host/workload/sink.hpp"

#include <algorithm>

namespace verbena::traffic {

Sink::Sink(const SinkProfile& profile, Random random) : profile_(profile) {
  if (profile.hiccup_interval > Picoseconds{}) {
    phase_ = {static_cast<std::int64_t>(random.below(profile.hiccup_interval.count))};
  }
}

Picoseconds Sink::take(Picoseconds time, std::uint32_t bytes) {
  const Picoseconds start = std::max(time, free_at_);
  const Picoseconds work = profile_.rate ? profile_.rate->time_for(bytes) : Picoseconds{};
  const std::int64_t interval = profile_.hiccup_interval.count;
  if (interval == 0) {
    return free_at_ = std::min(start + work, kNever);
  }
  // Each interval ends with its stall. Work is laid out on a clock that stops for those.
  const std::int64_t awake = interval - profile_.hiccup_length.count;
  const std::int64_t shifted = (start + phase_).count;
  const std::int64_t rest = std::min(shifted % interval, awake) + work.count;
  const std::int64_t intervals = shifted / interval + rest / awake;
  return free_at_ = intervals >= kNever.count / interval
                        ? kNever
                        : Picoseconds{intervals * interval + rest % awake} - phase_;
}

}  // namespace verbena::traffic
