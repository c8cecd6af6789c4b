#include "verbena/cosim/analysis/fault_meter.hpp"

namespace verbena::platform {

FaultMeter::FaultMeter(Platform& platform, Flows& flows)
    : calendar_(platform.calendar()), flows_(flows) {
  for (std::uint32_t index = 0; index < platform.topology().nodes.size(); ++index) {
    platform.chip(NodeIndex{index}).set_observer(observers_.emplace_back(*this, NodeIndex{index}));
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
  ++meter.losses_[reason][{node, port}];
  meter.flows_.note_loss(packet, meter.flows_with_losses_);
}

void FaultMeter::NodeObserver::link_went_down(PortNumber port) {
  if (meter.flows_.started_at() != kNever) {
    meter.down_since_.try_emplace({node, port}, meter.calendar_.now());
  }
}

void FaultMeter::NodeObserver::port_became_active(PortNumber port) {
  if (const auto spell = meter.down_since_.extract({node, port})) {
    meter.downtime_[spell.key()].add(spell.mapped(), meter.calendar_.now());
  }
}

}  // namespace verbena::platform
