#include "verbena/rtl_models/nic/tcp/uplink/stalling_uplink.hpp"

#include <algorithm>
#include <utility>

namespace verbena::offload {

StallingUplink::StallingUplink(sim::Calendar& calendar, Uplink& inner)
    : calendar_(calendar), inner_(inner) {
  inner.set_client(*this);
}

Picoseconds StallingUplink::busy_until() const {
  Picoseconds until;
  for (const blocks::Block* block : blocks_) {
    until = std::max(until, block->busy_until());
  }
  return until;
}

bool StallingUplink::has_room(Lane lane) const {
  if (leaving_.empty()) {
    return inner_.has_room(lane);
  }
  refused_lanes_.set(raw(lane));
  return false;
}

void StallingUplink::send(LinkAddress to, EtherType type, wire::ConstBytes packet) {
  if (leaving_.empty() && busy_until() <= calendar_.now()) {
    return inner_.send(to, type, packet);
  }
  leaving_.push_back({to, type, {packet.begin(), packet.end()}});
  wake_when_free();
}

void StallingUplink::packet_arrived(LinkAddress from, EtherType type, wire::ConstBytes packet,
                                    Picoseconds latency) {
  if (arriving_.empty() && busy_until() <= calendar_.now()) {
    return client_->packet_arrived(from, type, packet, latency);
  }
  arriving_.push_back({from, type, {packet.begin(), packet.end()}, calendar_.now() - latency});
  wake_when_free();
}

void StallingUplink::wake_when_free() {
  if (!std::exchange(is_waking_, true)) {
    calendar_.at<&StallingUplink::blocks_freed>(std::max(busy_until(), calendar_.now()), this);
  }
}

void StallingUplink::blocks_freed() {
  is_waking_ = false;
  for (const HeldPacket& packet : std::exchange(leaving_, {})) {
    inner_.send(packet.address, packet.type, packet.bytes);
  }
  if (!arriving_.empty()) {
    const HeldPacket packet = std::move(arriving_.front());
    arriving_.pop_front();
    client_->packet_arrived(packet.address, packet.type, packet.bytes,
                            calendar_.now() - packet.sent_at);
  }
  const std::bitset<kLanes> lanes = std::exchange(refused_lanes_, {});
  for (std::uint8_t lane = 0; lane < kLanes; ++lane) {
    if (lanes[lane] && has_room(Lane{lane})) {
      client_->room_returned(Lane{lane});
    }
  }
  if (!arriving_.empty()) {
    wake_when_free();
  }
}

}  // namespace verbena::offload
