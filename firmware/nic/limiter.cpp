#include "verbena/firmware/nic/limiter.hpp"

#include "verbena/firmware/regs/pacing.hpp"

namespace verbena::firmware {

using namespace regs::pacing;

static_assert(sizeof(Limiter::state) == State::kPlace.size);

bool take_limiter(hal::Hal& hal, RateEvent& event, Limiter& limiter) {
  hal.write(Take{});
  const auto what = hal.read<Event>();
  if (!what.valid) {
    return false;
  }
  const auto path = hal.read<Path>();
  event = {.now = hal.now(),
           .port = path.port,
           .destination = path.dlid,
           .sl = path.sl,
           .line_mbps = hal.read<LineRate>().value,
           .receiver_driven = what.receiver_driven,
           .opened = what.opened,
           .alarm = what.alarm,
           .becns = what.becns,
           .verdict = wire::congestion::Verdict{what.verdict},
           .receive_mbps = what.verdict != 0 ? hal.read<ReceiveRate>().value : 0};
  const auto pace = hal.read<Pace>();
  limiter = {.gap = pace.gap, .burst = pace.burst};
  hal.read_bytes(State::kPlace.address(),
                 {reinterpret_cast<std::uint8_t*>(limiter.state.data()), sizeof(limiter.state)});
  return true;
}

void commit_limiter(hal::Hal& hal, const Limiter& limiter) {
  if (!limiter.close) {
    hal.write(Pace{std::min(limiter.gap, Limiter::kLargestGap), limiter.burst});
    hal.write_bytes(
        State::kPlace.address(),
        {reinterpret_cast<const std::uint8_t*>(limiter.state.data()), sizeof(limiter.state)});
    if (limiter.alarm_in > Picoseconds{}) {
      const std::int64_t delay = limiter.alarm_in.count / nanoseconds(1).count;
      hal.write(Alarm{static_cast<std::uint32_t>(std::clamp<std::int64_t>(delay, 1, UINT32_MAX))});
    }
  }
  hal.write(Commit{limiter.close});
}

}  // namespace verbena::firmware
