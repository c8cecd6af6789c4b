#include "verbena/rtl_models/nic/congestion/limiters.hpp"

#include <algorithm>
#include <utility>

namespace verbena::chip {

Limiters::Limiter* Limiters::find(Key key) {
  const auto found = limiters_.find(key);
  return found != limiters_.end() ? &found->second : nullptr;
}

Limiters::Limiter* Limiters::find_or_open(Path path) {
  Limiter* limiter = find(path.encode());
  if (limiter == nullptr && limiters_.size() < kCapacity) {
    limiter = &limiters_[path.encode()];
    limiter->context = {.path = path, .event = {.opened = true}};
    limiter->last_due = calendar_.now();
    call_firmware(*limiter);
  }
  return limiter;
}

void Limiters::call_firmware(Limiter& limiter) {
  if (!std::exchange(limiter.context.event.valid, true)) {
    waiting_.push_back(limiter.context.path.encode());
    work_changed_();
  }
}

void Limiters::notice_arrived(Path path, wire::congestion::Verdict verdict,
                              std::uint32_t receive_mbps, bool becn) {
  if (Limiter* limiter = find_or_open(path)) {
    regs::pacing::Event& event = limiter->context.event;
    if (becn && event.becns < UINT16_MAX) {
      ++event.becns;
    }
    event.verdict = raw(verdict);
    limiter->context.receive_mbps = receive_mbps;
    call_firmware(*limiter);
  }
}

std::optional<Picoseconds> Limiters::book(Path path, Picoseconds on_wire) {
  constexpr std::int64_t kGapUnits = 1024;
  Limiter* limiter = find(path.encode());
  if (limiter == nullptr) {
    return std::nullopt;
  }
  const auto [gap, burst] = limiter->context.pace;
  const Picoseconds now = calendar_.now();
  const Picoseconds period{limiter->last_on_wire.count * (kGapUnits + gap) / kGapUnits};
  limiter->last_due = gap == 0 ? now : std::max(limiter->last_due + period, now - period * burst);
  limiter->last_on_wire = on_wire;
  limiter->last_start = std::max({limiter->last_start, limiter->last_due, now});
  return limiter->last_start;
}

std::optional<Limiters::Context> Limiters::take() {
  if (waiting_.empty()) {
    return std::nullopt;
  }
  Context& context = limiters_.at(waiting_.front()).context;
  waiting_.pop_front();
  const Context taken = context;
  context.event = {};
  work_changed_();
  return taken;
}

void Limiters::store(const Context& context, std::optional<Picoseconds> alarm) {
  Limiter* limiter = find(context.path.encode());
  if (limiter == nullptr || limiter->context.event.opened) {
    return;  // it was freed meanwhile
  }
  limiter->context.pace = context.pace;
  limiter->context.state = context.state;
  if (alarm) {
    limiter->alarm = calendar_.now() + *alarm;
    watch_alarm(*limiter);
  }
}

void Limiters::close(Path path) {
  Limiter* limiter = find(path.encode());
  if (limiter != nullptr && limiter->context.event.valid) {
    // What came meanwhile is for a new one.
    Context& context = limiter->context;
    context = {.path = path, .event = context.event, .receive_mbps = context.receive_mbps};
    context.event.opened = true;
    context.event.alarm = false;
    limiter->alarm = kNever;
  } else {
    limiters_.erase(path.encode());
  }
}

void Limiters::close_all(PortNumber port) {
  const auto is_of_port = [port](Key key) { return Path::decode(key).port == port; };
  std::erase_if(limiters_, [&](const auto& entry) { return is_of_port(entry.first); });
  std::erase_if(waiting_, is_of_port);
  work_changed_();
}

// An alarm that is put off again and again costs one event, not one each time.
void Limiters::watch_alarm(Limiter& limiter) {
  if (limiter.alarm < limiter.check_at) {
    limiter.check_at = limiter.alarm;
    calendar_.at<&Limiters::check_alarm>(limiter.alarm, this, limiter.context.path.encode());
  }
}

void Limiters::check_alarm(Key key) {
  Limiter* limiter = find(key);
  if (limiter == nullptr || calendar_.now() < limiter->check_at) {
    return;
  }
  limiter->check_at = kNever;
  if (calendar_.now() < limiter->alarm) {
    return watch_alarm(*limiter);
  }
  limiter->alarm = kNever;
  limiter->context.event.alarm = true;
  call_firmware(*limiter);
}

}  // namespace verbena::chip
