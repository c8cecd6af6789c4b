#include "verbena/rtl_models/nic/tcp/uplink/impaired_uplink.hpp"

namespace verbena::offload {

// The standard distributions differ between libraries.
bool ImpairedPath::happens(double share) {
  return share > 0 && static_cast<double>(random_() >> 11) * 0x1p-53 < share;
}

void ImpairedPath::carry(LinkAddress address, wire::ConstBytes packet, Picoseconds latency) {
  const Picoseconds sent_at = calendar_.now() - latency;
  if (happens(impairments_.loss)) {
    return;
  }
  for (int copies = happens(impairments_.duplicate) ? 2 : 1; copies > 0; --copies) {
    if (happens(impairments_.reorder)) {
      held_.push_back({{address, {packet.begin(), packet.end()}, sent_at},
                       passed_ + 1 + random_() % kMostOvertakers,
                       calendar_.now() + kLongestHold});
      calendar_.at<&ImpairedPath::release_held>(held_.back().until, this);
    } else {
      forward(address, packet, sent_at);
      ++passed_;
      release_held();
    }
  }
}

void ImpairedPath::release_held() {
  for (std::size_t place = 0; place < held_.size();) {
    const auto held = held_.begin() + static_cast<std::ptrdiff_t>(place);
    if (held->until_passed <= passed_ || held->until <= calendar_.now()) {
      const Packet packet = std::move(held->packet);
      held_.erase(held);
      forward(packet.address, packet.bytes, packet.sent_at);
    } else {
      ++place;
    }
  }
}

void ImpairedPath::forward(LinkAddress address, wire::ConstBytes packet, Picoseconds sent_at) {
  if (impairments_.delay == Picoseconds{}) {
    return exit_(address, packet, calendar_.now() - sent_at);
  }
  delayed_.push_back({address, {packet.begin(), packet.end()}, sent_at});
  calendar_.at<&ImpairedPath::delay_ended>(calendar_.now() + impairments_.delay, this);
}

void ImpairedPath::delay_ended() {
  const Packet packet = std::move(delayed_.front());
  delayed_.pop_front();
  exit_(packet.address, packet.bytes, calendar_.now() - packet.sent_at);
}

ImpairedUplink::ImpairedUplink(sim::Calendar& calendar, Uplink& inner,
                               const Impairments& impairments, std::uint64_t seed, Ways ways)
    : inner_(inner),
      arriving_(calendar, impairments, seed,
                [this](LinkAddress from, wire::ConstBytes packet, Picoseconds latency) {
                  deliver(from, EtherType::kIpv4, packet, latency);
                }) {
  if (ways == Ways::kBoth) {
    leaving_.emplace(calendar, impairments, ~seed,
                     [this](LinkAddress to, wire::ConstBytes packet, Picoseconds) {
                       inner_.send(to, EtherType::kIpv4, packet);
                     });
  }
  inner_.set_client(*this);
}

void ImpairedUplink::send(LinkAddress to, EtherType type, wire::ConstBytes packet) {
  if (leaving_ && type == EtherType::kIpv4) {
    leaving_->carry(to, packet);
  } else {
    inner_.send(to, type, packet);
  }
}

void ImpairedUplink::packet_arrived(LinkAddress from, EtherType type, wire::ConstBytes packet,
                                    Picoseconds latency) {
  if (type == EtherType::kIpv4) {
    arriving_.carry(from, packet, latency);
  } else {
    deliver(from, type, packet, latency);
  }
}

void ImpairedUplink::deliver(LinkAddress from, EtherType type, wire::ConstBytes packet,
                             Picoseconds latency) {
  if (client_ != nullptr) {
    client_->packet_arrived(from, type, packet, latency);
  }
}

void ImpairedUplink::room_returned(Lane lane) {
  if (client_ != nullptr) {
    client_->room_returned(lane);
  }
}

}  // namespace verbena::offload
