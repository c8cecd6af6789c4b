#include "verbena/cosim/analysis/fault_meter.hpp"

namespace verbena::platform {

FaultMeter::FaultMeter(Platform& platform, Flows& flows)
    : calendar_(platform.calendar()), flows_(flows) {
  for (std::uint32_t index = 0; index < platform.topology().nodes.size(); ++index) {
    const NodeIndex node{index};
    platform.chip(node).set_observer(observers_.emplace_back(*this, node, platform.calendar(node)));
  }
}

std::map<PortRef, Spells> FaultMeter::downtime() const {
  std::map<PortRef, Spells> all = downtime_;
  for (const auto& [port, since] : down_since_) {
    all[port].add(since, calendar_.now());
  }
  return all;
}

void FaultMeter::NodeObserver::packet_lost(PortNumber port, link::DropReason reason,
                                           const sim::Packet& packet) {
  const Flows::LostPacket lost{packet.tag, packet.slid, packet.dlid};
  calendar.report([this, port, reason, lost](Picoseconds time) {
    ++meter.losses_[reason][{node, port}];
    meter.flows_.note_loss(lost, time, meter.flows_with_losses_);
  });
}

void FaultMeter::NodeObserver::link_went_down(PortNumber port) {
  if (meter.flows_.started_at() != kNever) {
    calendar.report([this, port](Picoseconds time) {
      meter.down_since_.try_emplace({node, port}, time);
    });
  }
}

void FaultMeter::NodeObserver::port_became_active(PortNumber port) {
  if (meter.flows_.started_at() != kNever) {
    calendar.report([this, port](Picoseconds time) {
      if (const auto spell = meter.down_since_.extract({node, port})) {
        meter.downtime_[spell.key()].add(spell.mapped(), time);
      }
    });
  }
}

}  // namespace verbena::platform
