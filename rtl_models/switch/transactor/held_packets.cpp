#include "verbena/rtl_models/switch/transactor/held_packets.hpp"

#include <algorithm>
#include <utility>

namespace verbena::datapath {

Tag HeldPackets::add(sim::Packet& packet, PacketBytes bytes) {
  const Tag tag{next_tag_++};
  held_.emplace_hint(held_.end(), tag, Held{&packet, std::move(bytes)});
  return tag;
}

// The caller may change what it gets.
HeldPackets::Held* HeldPackets::find(Tag tag) {
  are_lanes_stale_ = true;
  const auto found = held_.find(tag);
  return found != held_.end() ? &found->second : nullptr;
}

void HeldPackets::remove(Tag tag) {
  are_lanes_stale_ = true;
  held_.erase(tag);
}

std::vector<sim::Packet*> HeldPackets::take_all() {
  are_lanes_stale_ = true;
  std::vector<sim::Packet*> packets;
  packets.reserve(held_.size());
  for (const auto& [tag, held] : std::exchange(held_, {})) {
    packets.push_back(held.packet);
  }
  return packets;
}

void HeldPackets::count_sent(unsigned port, Vl vl, std::uint32_t bytes) {
  std::vector<std::uint64_t>& sent = outputs_[port].bytes_sent;
  sent.resize(std::max<std::size_t>(sent.size(), raw(vl) + 1U));
  sent[raw(vl)] += bytes;
}

std::span<const link::OutputLane> HeldPackets::lanes(unsigned port) {
  if (std::exchange(are_lanes_stale_, false)) {
    rebuild_lanes();
  }
  return outputs_[port].lanes;
}

void HeldPackets::rebuild_lanes() {
  for (Output& output : outputs_) {
    output.lanes = std::vector<link::OutputLane>(output.bytes_sent.size());
    for (std::size_t vl = 0; vl < output.lanes.size(); ++vl) {
      output.lanes[vl].bytes_sent = output.bytes_sent[vl];
    }
  }
  shown_.clear();
  for (const auto& entry : held_) {
    sim::Packet& packet = *entry.second.packet;
    const PortMask outputs = packet.vl != kManagementVl ? entry.second.outputs & ~bit_of(0) : 0;
    for_each_in(outputs, [&](unsigned port) {
      const Vl vl =
          ports_[port].egress().arbiter()->map(static_cast<PortNumber>(packet.input), packet.sl);
      if (vl == kManagementVl) {
        return;
      }
      sim::Packet& copy = shown_.emplace_back(packet);
      copy.vl = vl;
      copy.hold = {packet.input != 0 ? &ports_[packet.input] : nullptr,
                   is_multicast(packet.dlid) ? &packet : nullptr,
                   static_cast<std::uint16_t>(blocks_for(packet.bytes)), packet.vl};
      std::vector<link::OutputLane>& lanes = outputs_[port].lanes;
      lanes.resize(std::max<std::size_t>(lanes.size(), raw(vl) + 1U));
      lanes[raw(vl)].push(copy);
    });
  }
}

}  // namespace verbena::datapath
