#include "verbena/rtl_models/nic/congestion/source_meters.hpp"

#include <algorithm>
#include <utility>

namespace verbena::chip {

void SourceMeters::packet_arrived(const sim::Packet& packet) {
  using namespace wire::congestion;
  const Key key = Key{raw(packet.slid)} << 48 | Key{raw(packet.dlid)} << 32 |
                  Key{raw(packet.sl)} << 16 | packet.input;
  const auto found = meters_.find(key);
  if (found == meters_.end()) {
    if ((packet.marks & (kFecn | kStalled | kLimited)) != 0 && meters_.size() < kCapacity) {
      meters_[key] = {ReturnPath::of(packet), packet.tail_at, packet.tail_at};
      if (!std::exchange(forgetting_, true)) {
        calendar_.at<&SourceMeters::forget_idle>(calendar_.now() + kIdleLife, this);
      }
    }
    return;
  }
  Meter& meter = found->second;
  meter.path = ReturnPath::of(packet);
  meter.latest = packet.tail_at;
  Period& period = meter.period;
  if (period.packets++ == 0) {
    calendar_.at<&SourceMeters::judge>(calendar_.now() + kPeriod, this, key);
  }
  period.bytes += packet.bytes;
  period.with_fecn += (packet.marks & kFecn) != 0 ? 1 : 0;
  period.stalled += (packet.marks & kStalled) != 0 ? 1 : 0;
  period.limited = (packet.marks & kLimited) != 0;
}

void SourceMeters::judge(Key key) {
  using enum wire::congestion::Verdict;
  constexpr std::int64_t kMbpsOfBytePerPicosecond = 8'000'000;
  const auto found = meters_.find(key);
  if (found == meters_.end() || found->second.period.packets == 0) {
    return;
  }
  Meter& meter = found->second;
  const Period period = std::exchange(meter.period, {});
  const Picoseconds span = meter.latest - std::exchange(meter.since, meter.latest);
  const auto mbps = static_cast<std::uint32_t>(period.bytes * kMbpsOfBytePerPicosecond /
                                               std::max<std::int64_t>(span.count, 1));
  if (period.with_fecn * 10 > period.packets * 9) {
    notify_(meter.path, kRoot, mbps);
  } else if (period.stalled * 2 > period.packets) {
    notify_(meter.path, kVictim, mbps);
  } else if (period.limited) {
    // Any other sender is at full rate, and has no use for the news.
    notify_(meter.path, kClear, mbps);
  }
}

void SourceMeters::forget(PortNumber port) {
  std::erase_if(meters_, [port](const auto& entry) { return entry.second.path.port == port; });
}

void SourceMeters::forget_idle() {
  const Picoseconds now = calendar_.now();
  std::erase_if(meters_,
                [now](const auto& entry) { return entry.second.latest + kIdleLife < now; });
  forgetting_ = !meters_.empty();
  if (forgetting_) {
    calendar_.at<&SourceMeters::forget_idle>(now + kIdleLife, this);
  }
}

}  // namespace verbena::chip
