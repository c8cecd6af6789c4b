#include "verbena/cosim/platform/faults.hpp"

#include "verbena/cosim/platform/platform.hpp"

namespace verbena::platform {

using Kind = formats::Fault::Kind;

void Faults::schedule() {
  sim::Calendar& calendar = platform_.calendar();
  scheduled_at_ = calendar.now();
  for (const formats::Fault& fault : platform_.scenario().faults) {
    calendar.at<&Faults::strike>(calendar.now() + fault.at, this, &fault);
  }
}

// Each strike schedules only the next, so repeats take no memory.
void Faults::strike(const formats::Fault* fault) {
  sim::Calendar& calendar = platform_.calendar();
  ++strikes_;
  last_strike_ = calendar.now();
  apply(*fault);
  if (fault->every > Picoseconds{}) {
    const Picoseconds first = scheduled_at_ + fault->at;
    const std::int64_t done = (last_strike_ - first).count / fault->every.count + 1;
    if (!fault->repeat || done < *fault->repeat) {
      calendar.at<&Faults::strike>(first + fault->every * done, this, fault);
    }
  }
}

unsigned Faults::apply(const formats::Fault& fault) {
  if (fault.kind == Kind::kReset) {
    platform_.reset(fault.where.node);
    return 1;
  }
  unsigned changed = 0;
  for (const PortRef port : platform_.topology().ports_of(fault.where)) {
    changed += apply(fault, port) ? 1 : 0;
  }
  return changed;
}

bool Faults::apply(const formats::Fault& fault, PortRef port) {
  const std::optional<PortRef> peer = platform_.peer(port);
  if (fault.kind == Kind::kLinkDown) {
    if (peer) {
      pulled_[port] = *peer;
      pulled_[*peer] = port;
      platform_.unplug(port);
    }
    return peer.has_value();
  }
  if (fault.kind == Kind::kLinkUp) {
    const auto pulled = pulled_.find(port);
    const bool possible = !peer && pulled != pulled_.end() && !platform_.peer(pulled->second);
    if (possible) {
      platform_.plug(port, pulled->second);
    }
    return possible;
  }
  link::Noise noise = platform_.noise(port);
  if (fault.kind == Kind::kBitErrors) {
    noise.bit_error_rate = fault.rate;
  } else {
    noise.mad_loss = fault.rate;
    noise.attribute = fault.attribute;
  }
  platform_.set_noise(port, noise);
  return true;
}

}  // namespace verbena::platform
