#include "verbena/firmware/nic/rate_algorithms.hpp"

namespace verbena::firmware {
namespace {

using wire::congestion::Verdict;

// The target rises by 0.39 Gb/s on a link of 32.
constexpr std::uint32_t kStepsInLineRate = 82;
constexpr std::uint32_t kCalmBeforeRise = 3;
constexpr std::uint32_t kTicksInPeriod = 8;
constexpr std::uint32_t kSlowestShare = 1024;
// Traffic to many destinations comes to each in bunches, and one path's pause holds up the rest.
constexpr std::uint8_t kBurst = 8;
// A path that hears nothing for this long is idle, or its notices are lost.
constexpr Picoseconds kSilence = milliseconds(1);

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
  std::uint32_t& calm = limiter.state[2];  // periods in a row that were not congested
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
      rate = std::max(std::min(rate, event.receive_mbps * 100 / 107), line / kSlowestShare);
      calm = 0;
      break;
    case Verdict::kVictim:
      calm = 0;
      break;
    case Verdict::kClear:
      // A path with less than a packet a period would otherwise hardly ever rise, and starve.
      calm += periods;
      if (calm >= kCalmBeforeRise) {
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
  limiter.set_rate(rate, line);
  limiter.burst = kBurst;
  limiter.alarm_in = kSilence;
  limiter.close = limiter.gap == 0;
}

}  // namespace verbena::firmware
