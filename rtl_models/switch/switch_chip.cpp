#include "verbena/rtl_models/switch/switch_chip.hpp"

#include <algorithm>
#include <bit>

#include "verbena/rtl_models/chip/growing_memory.hpp"
#include "verbena/rtl_models/switch/adaptive_router.hpp"
#include "verbena/rtl_models/switch/marker.hpp"

namespace verbena::chip {
namespace {

using namespace regs::forwarding;
using link::DropReason;
using sim::Packet;

PortNumber input_of(const Packet& packet) {
  return static_cast<PortNumber>(packet.input);
}

}  // namespace

SwitchChip::SwitchChip(const sc_core::sc_module_name& name, sim::Context& context,
                       const Straps& straps, blocks::BlockFactory& factory, Picoseconds latency)
    : Chip(name, context, straps, factory),
      latency_(latency),
      buffer_per_vl_(straps.buffer.per_vl),
      multicast_table_(factory.mft(port_count())) {}

SwitchChip::~SwitchChip() = default;

AdaptiveRouter& SwitchChip::adaptive() const {
  if (!adaptive_) {
    // It starts switched off, so making it changes nothing that can be seen.
    adaptive_ = std::make_unique<AdaptiveRouter>(context_.calendar, const_cast<SwitchChip&>(*this));
  }
  return *adaptive_;
}

Marker& SwitchChip::marker() const {
  if (!marker_) {
    marker_ = std::make_unique<Marker>(port_count(), buffer_per_vl_);
  }
  return *marker_;
}

void SwitchChip::reset() {
  Chip::reset();
  forwarding_ = {};
  linear_table_.clear();
  marker_.reset();
  if (adaptive_) {
    adaptive_->reset();
  }
  multicast_table_ = factory_.mft(port_count());
}

void SwitchChip::packet_arriving(Packet& packet, Picoseconds head) {
  context_.calendar.at<&SwitchChip::route, &SwitchChip::prefetch_for_route>(head + latency_, this,
                                                                            &packet);
}

void SwitchChip::prefetch_for_route(sim::PrefetchStep step, const Packet* packet) const {
  if (step == 0) {
    sim::prefetch(packet);
    prefetch_common();
    return sim::prefetch(latency_, marker_);
  }
  if (raw(packet->dlid) >= linear_table_.size()) {
    return;
  }
  const std::uint8_t& output = linear_table_[raw(packet->dlid)];
  if (step == 1) {
    sim::prefetch(&output);
    port(input_of(*packet)).prefetch_state();
  } else if (has_port(output)) {
    port(PortNumber{output}).prefetch_for_send(step - 2, packet->input);
  }
}

void SwitchChip::route(Packet* packet) {
  if (!port(input_of(*packet)).admits(*packet)) {
    return drop(*packet, input_of(*packet), DropReason::kBadPKey);
  }
  const Lid dlid = packet->dlid;
  if (dlid == kPermissiveLid) {
    return forward(*packet, kManagementPort);
  }
  if (is_multicast(dlid)) {
    return replicate(*packet);
  }
  const bool listed = dlid <= forwarding_.limits.linear_top && raw(dlid) < linear_table_.size();
  PortNumber output = listed ? PortNumber{linear_table_[raw(dlid)]} : kNoPort;
  // MADs keep their order.
  if (adaptive_ && packet->destination_qp > kGeneralServicesQp) [[unlikely]] {
    output = adaptive_->choose(dlid, output, input_of(*packet));
  }
  // Only management may go back the way that it came.
  const bool turns_back =
      output == input_of(*packet) && output != kManagementPort && packet->vl != kManagementVl;
  if (!has_port(raw(output))) {
    return cannot_relay(*packet);
  }
  if (turns_back) {
    return cannot_relay(*packet, PortCounter::kLoopingErrors);
  }
  forward(*packet, output);
}

// True if the group's only port here is the packet's input. A multicast tree has such branches, as
// it also reaches the switches of members that only send.
bool SwitchChip::is_end_of_tree(const Packet& packet) const {
  using wire::multicast_table::kPortsPerPosition;
  const unsigned entry = raw(packet.dlid) - raw(kFirstMulticastLid);
  return entry < blocks::Mft::kEntries &&
         multicast_table_->read(entry * blocks::Mft::kPositions +
                                packet.input / kPortsPerPosition) ==
             1U << packet.input % kPortsPerPosition;
}

void SwitchChip::replicate(Packet& packet) {
  const Lid top = forwarding_.limits.multicast_top;
  const blocks::Mft::PortMask outputs =
      packet.vl != kManagementVl && (top == kNoLid || packet.dlid <= top)
          ? multicast_table_->lookup(packet.dlid, input_of(packet))
          : blocks::Mft::PortMask{};
  int copies = 0;
  for (const std::uint16_t mask : outputs) {
    copies += std::popcount(mask);
  }
  if (copies == 0) {
    return is_end_of_tree(packet) ? drop(packet, input_of(packet), DropReason::kNoMember)
                                  : cannot_relay(packet);
  }
  tally_.copied += packet.is_data ? copies - 1 : 0;

  // The original stays behind, to count the copies that share its room in the buffer.
  Packet pattern = packet;
  pattern.hold.original = &packet;
  packet.copies = static_cast<std::uint16_t>(copies);
  packet.is_data = false;
  for (unsigned position = 0; position < outputs.size(); ++position) {
    for (unsigned mask = outputs[position]; mask != 0; mask &= mask - 1) {
      const unsigned output =
          position * wire::multicast_table::kPortsPerPosition + std::countr_zero(mask);
      forward(context_.packets.take() = pattern, static_cast<PortNumber>(output));
    }
  }
}

// Cut-through, except that a tail cannot leave before it has come in.
void SwitchChip::forward(Packet& packet, PortNumber output) {
  link::Port& out = port(output);
  const PortNumber input = input_of(packet);
  const bool outruns_input = input != kManagementPort && out.is_faster_than(port(input));
  if (output != kManagementPort && !outruns_input) {
    return send(packet, out);
  }
  packet.output = output;
  context_.calendar.at<&SwitchChip::enqueue>(
      packet.tail_at + latency_ - out.time_on_wire(packet.bytes), this, &packet);
}

void SwitchChip::send(Packet& packet, link::Port& out) {
  out.send(packet, input_of(packet));
  if (adaptive_) [[unlikely]] {
    adaptive_->queue_changed(out.number());
  }
}

void SwitchChip::enqueue(Packet* packet) {
  link::Port& out = port(packet->output);
  if (!port(input_of(*packet)).link_up()) {
    // Its tail never came.
    drop(*packet, input_of(*packet), DropReason::kLinkDown);
  } else if (packet->output != kManagementPort) {
    send(*packet, out);
  } else if (packet->dlid == kPermissiveLid || out.has_lid(packet->dlid)) {
    unwrap(*packet, input_of(*packet), out);
  } else {
    cannot_relay(*packet);
  }
}

void SwitchChip::cannot_relay(Packet& packet, PortCounter reason) {
  // What was under way at a reset must not show in the fresh counters.
  if (link::Port& in = port(input_of(packet)); in.link_up()) {
    in.count(PortCounter::kRcvSwitchRelayErrors);
    in.count(reason);
  }
  drop(packet, input_of(packet), DropReason::kNoRoute);
}

void SwitchChip::packet_leaving(link::Port& port, Packet& packet, Picoseconds start,
                                Picoseconds /*end*/) {
  tally_.data_hops += packet.is_data ? 1 : 0;
  if (marker_) [[unlikely]] {
    marker_->packet_leaving(port, packet, start);
  }
  if (adaptive_) [[unlikely]] {
    adaptive_->queue_changed(port.number());
  }
}

void SwitchChip::load_heard(link::Port& port, const wire::LoadMessage& message) {
  adaptive().load_heard(port.number(), message);
}

void SwitchChip::port_activated(link::Port& port) {
  if (adaptive_) {
    adaptive_->port_activated(port.number());
  }
}

void SwitchChip::send_letter(const Letter& letter) {
  Packet& packet = wrap(letter, port(kManagementPort));
  // Its own LIDs need no entry in the table.
  if (letter.port == kManagementPort && !port(kManagementPort).has_lid(packet.dlid)) {
    route(&packet);
  } else {
    forward(packet, letter.port);
  }
}

bool SwitchChip::read_registers(std::uint32_t address, wire::Bytes data) const {
  if (constexpr regs::Window kAdaptive = regs::adaptive::kWindow; kAdaptive.holds(address)) {
    return decode_read(adaptive().registers(), adaptive(), kAdaptive.offset(address), data);
  }
  if (constexpr regs::Window kMarking = regs::marking::kWindow; kMarking.holds(address)) {
    return marker().read_registers(kMarking.offset(address), data);
  }
  return kWindow.holds(address) ? decode_read(forwarding_, *this, kWindow.offset(address), data)
                                : Chip::read_registers(address, data);
}

bool SwitchChip::write_registers(std::uint32_t address, wire::ConstBytes data) {
  if (constexpr regs::Window kAdaptive = regs::adaptive::kWindow; kAdaptive.holds(address)) {
    return decode_write(adaptive().registers(), adaptive(), kAdaptive.offset(address), data);
  }
  if (constexpr regs::Window kMarking = regs::marking::kWindow; kMarking.holds(address)) {
    return marker().write_registers(kMarking.offset(address), data);
  }
  return kWindow.holds(address) ? decode_write(forwarding_, *this, kWindow.offset(address), data)
                                : Chip::write_registers(address, data);
}

void SwitchChip::read(LinearTable /*tag*/, std::uint32_t first, wire::Bytes ports) const {
  read_growing(linear_table_, first, ports, raw(kNoPort));
}

void SwitchChip::write(LinearTable /*tag*/, std::uint32_t first, wire::ConstBytes ports) {
  write_growing(linear_table_, first, ports, raw(kNoPort));
}

MulticastTable SwitchChip::read(MulticastTable /*tag*/, unsigned index) const {
  return {multicast_table_->read(index)};
}

void SwitchChip::write(MulticastTable mask, unsigned index) {
  multicast_table_->write(index, mask.ports);
}

}  // namespace verbena::chip
