#include "verbena/rtl_models/chip/link_layer.hpp"

#include <stdexcept>
#include <string>

#include "verbena/rtl_models/chip/chip.hpp"
#include "verbena/rtl_models/chip/host_interface.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::chip {
namespace {

link::Port& checked_port(Chip& chip, PortNumber number, unsigned lowest = 0) {
  if (raw(number) < lowest || raw(number) > chip.port_count()) {
    throw std::out_of_range("a module used port " + std::to_string(raw(number)) +
                            ", and its node has ports 1 to " + std::to_string(chip.port_count()));
  }
  return chip.port(number);
}

}  // namespace

sim::Packet* LinkLayer::receive() {
  return arrivals_.empty() ? nullptr : &arrivals_.pop();
}

void LinkLayer::consume(sim::Packet& packet) {
  chip_.tally_.delivered += packet.is_data ? 1 : 0;
  chip_.retire(packet);
}

void LinkLayer::drop(sim::Packet& packet) {
  const PortNumber input = input_of(packet);
  // A multicast tree also leads to switches whose members only send. A copy that ends there is no
  // loss.
  if (chip_.is_switch() && is_multicast(packet.dlid) && outputs_for(packet).empty()) {
    return chip_.drop(packet, input, link::DropReason::kNoMember);
  }
  if (chip_.is_switch()) {
    chip_.port(input).counters().add(PortCounter::kRcvSwitchRelayErrors);
  }
  chip_.drop(packet, input, link::DropReason::kByModule);
}

sim::Packet& LinkLayer::new_packet() {
  return chip_.context_.packets.take() = sim::Packet{};
}

sim::Packet& LinkLayer::copy(const sim::Packet& packet) {
  sim::Packet& made = chip_.context_.packets.take() = packet;
  made.hold = {};
  chip_.tally_.copied += made.is_data ? 1 : 0;
  return made;
}

void LinkLayer::send(PortNumber port, sim::Packet& packet) {
  link::Port& out = checked_port(chip_, port, 1);
  if (packet.bytes == 0) {
    throw std::invalid_argument("a module sent a packet without calling set_payload_size()");
  }
  // An adapter has one SL2VL table, and its inputs are not its ports.
  if (!chip_.is_switch()) {
    packet.input = 0;
  }
  out.egress().send(packet, input_of(packet));
}

Blocks LinkLayer::queued(PortNumber port) const {
  return checked_port(chip_, port).egress().queued_blocks();
}

unsigned LinkLayer::port_count() const {
  return chip_.port_count();
}

PortState LinkLayer::state(PortNumber port) const {
  return checked_port(chip_, port).state();
}

Lid LinkLayer::lid(PortNumber port) const {
  return checked_port(chip_, port).lid_with(0);
}

PKey LinkLayer::pkey(PortNumber port, unsigned index) const {
  return checked_port(chip_, port).pkey_at(index);
}

std::vector<PortNumber> LinkLayer::outputs_for(const sim::Packet& packet) const {
  return chip_.outputs_for(packet);
}

bool LinkLayer::firmware_has_room() const {
  return chip_.mailbox_.has_room_for_host() && !chip_.host_interface().is_resetting();
}

bool LinkLayer::to_firmware(MadDescriptor descriptor) {
  descriptor.host = true;
  return chip_.host_interface().to_firmware(descriptor);
}

std::optional<MadDescriptor> LinkLayer::from_firmware() {
  if (for_host_.empty()) {
    return std::nullopt;
  }
  const MadDescriptor oldest = for_host_.front().descriptor;
  for_host_.pop();
  return oldest;
}

void LinkLayer::reset_host_channel() {
  for_host_ = {};
  chip_.host_interface().reset_asked();
}

void LinkLayer::pass_to_host(const MadDescriptor& descriptor) {
  if (!descriptor.command || !chip_.host_interface().is_resetting()) {
    for_host_.push(descriptor);
    notify_host_channel();
  }
}

void LinkLayer::notify_host_channel() {
  host_channel_changed_.notify(sim::delay_until(chip_.context_.calendar.now()));
}

}  // namespace verbena::chip
