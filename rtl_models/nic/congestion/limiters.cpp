#include "verbena/rtl_models/nic/congestion/limiters.hpp"

#include <algorithm>
#include <set>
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

double Limiters::total_gap() const {
  std::uint64_t units = 0;
  for (const auto& [key, limiter] : limiters_) {
    units += limiter.context.pace.gap;
  }
  return static_cast<double>(units) / kGapUnits;
}

Picoseconds Limiters::period_of(const Limiter& limiter) {
  const std::uint32_t gap = limiter.context.pace.gap;
  return {gap == 0 ? 0 : limiter.last_on_wire.count * (kGapUnits + gap) / kGapUnits};
}

bool Limiters::take_turn(Limiter& limiter, Picoseconds on_wire) {
  const Picoseconds now = calendar_.now();
  const Picoseconds due = limiter.last_due + period_of(limiter);
  if (due > now) {
    return false;
  }
  limiter.last_on_wire = on_wire;
  if (const auto [gap, burst] = limiter.context.pace; gap != 0) {
    // The cycle of slack keeps rounding to clock edges from slowing the path.
    limiter.last_due = std::max(due, now - period_of(limiter) * burst - sim::kCycle);
  }
  return true;
}

bool Limiters::hold(Path path, sim::Packet& packet, Picoseconds on_wire, const Release& release) {
  Limiter* limiter = find(path.encode());
  if (limiter == nullptr || (limiter->held.empty() && take_turn(*limiter, on_wire))) {
    return false;
  }
  limiter->held.push_back({&packet, on_wire, release});
  watch_held(*limiter);
  return true;
}

// A new gap holds at once, also for the packet that is waiting.
void Limiters::watch_held(Limiter& limiter) {
  const Picoseconds due = std::max(limiter.last_due + period_of(limiter), calendar_.now());
  if (!limiter.held.empty() && due < limiter.release_at) {
    limiter.release_at = due;
    calendar_.at<&Limiters::release_due>(due, this, limiter.context.path.encode());
  }
}

void Limiters::release_due(Key key) {
  Limiter* limiter = find(key);
  if (limiter == nullptr || calendar_.now() < limiter->release_at) {
    return;
  }
  limiter->release_at = kNever;
  if (!limiter->held.empty() && take_turn(*limiter, limiter->held.front().on_wire)) {
    const Held first = std::move(limiter->held.front());
    limiter->held.pop_front();
    first.release(*first.packet);
  }
  watch_held(*limiter);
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
  watch_held(*limiter);
  if (alarm) {
    limiter->alarm = calendar_.now() + *alarm;
    watch_alarm(*limiter);
  }
}

void Limiters::close(Path path) {
  const auto closed = limiters_.extract(path.encode());
  if (!closed) {
    return;
  }
  if (const Context& old = closed.mapped().context; old.event.valid) {
    // What came meanwhile is for a new one.
    Context& context = limiters_[path.encode()].context;
    context = {.path = path, .event = old.event, .receive_mbps = old.receive_mbps};
    context.event.opened = true;
    context.event.alarm = false;
  }
  for (const Held& held : closed.mapped().held) {
    held.release(*held.packet);
  }
}

void Limiters::close_all(PortNumber port) {
  std::erase_if(waiting_, [port](Key key) { return Path::decode(key).port == port; });
  std::set<Key> keys;
  for (auto& [key, limiter] : limiters_) {
    if (limiter.context.path.port == port) {
      limiter.context.event = {};
      keys.insert(key);
    }
  }
  for (const Key key : keys) {
    close(Path::decode(key));
  }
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
