#include "verbena/firmware/nic/rate_algorithms.hpp"

#include <bit>

namespace verbena::firmware {
namespace {

using wire::congestion::Verdict;

// The target rises by 0.39 Gb/s on a link of 32. Equal steps make the senders' shares equal.
constexpr std::uint32_t kStepsInLineRate = 82;
constexpr std::uint32_t kCalmBeforeRise = 3;
constexpr std::uint32_t kRootsOfStandingQueue = 8;
constexpr std::uint32_t kTicksInPeriod = 8;
constexpr std::uint32_t kSlowestShare = 1024;
// Traffic to many destinations comes to each in bunches, and one path's pause holds up the rest.
constexpr std::uint8_t kBurst = 8;
// A path that hears nothing for this long is idle, or its notices are lost.
constexpr Picoseconds kSilence = milliseconds(1);

// The verdicts of a path's latest notices, in one word of its state.
struct Streak {
  std::uint16_t calm;   // periods in a row that were not congested
  std::uint16_t roots;  // notices in a row that named it a root
};

// One cut of 7% drains a small incast's queue at once, but would take tens of milliseconds for the
// full buffers of a large one. So while a queue stands, each further notice cuts again.
std::uint32_t rate_at_root(std::uint32_t rate, std::uint32_t received, Streak streak) {
  const std::uint32_t from =
      streak.roots < kRootsOfStandingQueue ? received : std::min(rate, received);
  return std::min(rate, std::max(from * 100 / 107, received / 2));
}

}  // namespace

void follow_table(PacingAgent settings, const RateEvent& event, Limiter& limiter) {
  using namespace wire::congestion::control_table;
  const SlSetting setting = settings.setting_of(event.sl);
  const std::uint32_t last = settings.last_index();
  const std::uint32_t least = std::min(setting.minimum, last);
  std::uint32_t& index = limiter.state[0];

  const std::uint32_t before = std::max(index, least);
  index = std::min(before + event.becns * setting.increase, last);
  if (before < setting.trigger && index >= setting.trigger) {
    settings.log_event(event.sl, event.destination);
  }
  if (event.alarm && index > least) {
    --index;
  }
  if (index > least && (event.alarm || before == least)) {
    limiter.alarm_in = setting.timer;
  }
  const std::uint16_t entry = settings.table_entry(index);
  limiter.gap = multiplier_of(entry) * Limiter::kGapUnits >> shift_of(entry);
  limiter.close = index == least && limiter.gap == 0;
}

void follow_receiver(const RateEvent& event, Limiter& limiter) {
  std::uint32_t& rate = limiter.state[0];
  std::uint32_t& target = limiter.state[1];
  auto streak = std::bit_cast<Streak>(limiter.state[2]);
  const std::uint32_t now = wire::congestion::ticks_at(event.now);
  const std::uint32_t periods =
      std::clamp<std::uint32_t>((now - limiter.state[3]) / kTicksInPeriod, 1, kCalmBeforeRise);
  limiter.state[3] = now;
  const std::uint32_t line = event.line_mbps;
  if (event.opened) {
    rate = target = line;
  }
  switch (event.verdict) {
    case Verdict::kRoot:
      target = rate;
      rate = std::max(rate_at_root(rate, event.receive_mbps, streak), line / kSlowestShare);
      streak = {.roots = static_cast<std::uint16_t>(
                    std::min(streak.roots + 1U, unsigned{kRootsOfStandingQueue}))};
      break;
    case Verdict::kVictim:
      streak.calm = 0;
      break;
    case Verdict::kClear:
      // A path with less than a packet a period would otherwise hardly ever rise, and starve.
      streak = {.calm =
                    static_cast<std::uint16_t>(std::min(streak.calm + periods, kCalmBeforeRise))};
      if (streak.calm == kCalmBeforeRise) {
        target = std::min(target + line / kStepsInLineRate, line);
      }
      rate = (rate + target + 1) / 2;
      break;
    case Verdict::kNone:
      if (event.alarm) {
        rate *= 2;
        target = std::max(target, rate);
      }
      break;
  }
  limiter.state[2] = std::bit_cast<std::uint32_t>(streak);
  limiter.set_rate(rate, line);
  limiter.burst = kBurst;
  limiter.alarm_in = kSilence;
  limiter.close = limiter.gap == 0;
}

}  // namespace verbena::firmware
