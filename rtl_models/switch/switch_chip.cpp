#include "verbena/rtl_models/switch/switch_chip.hpp"

#include <algorithm>
#include <bit>

#include "verbena/rtl_models/chip/absent_block.hpp"
#include "verbena/rtl_models/chip/growing_memory.hpp"
#include "verbena/rtl_models/link/prefetcher.hpp"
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

// Calls `visit` with each port of the mask, the lowest first.
template <class Visitor>
void for_each_port(const blocks::Mft::PortMask& ports, Visitor visit) {
  for (unsigned position = 0; position < ports.size(); ++position) {
    for (unsigned mask = ports[position]; mask != 0; mask &= mask - 1) {
      visit(static_cast<PortNumber>(position * wire::multicast_table::kPortsPerPosition +
                                    std::countr_zero(mask)));
    }
  }
}

}  // namespace

SwitchChip::SwitchChip(const sc_core::sc_module_name& name, sim::Context& context,
                       const Straps& straps, blocks::BlockFactory& factory)
    : Chip(name, context, straps, factory),
      latency_(straps.input.cut_through_latency.value()),
      buffer_per_vl_(straps.input.buffer.per_vl),
      multicast_table_(factory.mft(port_count())) {
  for (link::Port& port : ports()) {
    port.ingress().set_prefetcher<&prefetch_arrival>();
  }
}

SwitchChip::~SwitchChip() = default;

AdaptiveRouter& SwitchChip::adaptive() {
  if (!adaptive_) {
    adaptive_ = std::make_unique<AdaptiveRouter>(context_.calendar, *this);
  }
  return *adaptive_;
}

Marker& SwitchChip::marker() {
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

[[gnu::flatten]] void SwitchChip::packet_arrived(link::Port& port, Packet& packet) {
  tell_peripherals({PortEvent::Kind::kReceived, port.number(), &packet});
  if (!port.ingress().admits(packet)) {
    return drop(packet, port.number(), DropReason::kBadPKey);
  }
  if (module_ && packet.vl != kManagementVl && !this->port(kManagementPort).has_lid(packet.dlid))
      [[unlikely]] {
    return pass_to_module(packet);
  }
  route(packet);
}

// See sim/prefetch.hpp.
bool SwitchChip::prefetch_arrival(const link::Ingress& ingress, sim::PrefetchStep step,
                                  const Packet* packet) {
  if (step < 2) {
    link::Prefetcher::arrival(ingress, step, packet);
  }
  if (step == 0) {
    return true;
  }
  // Arrivals are sorted by node, so the chip and its table are mostly in the cache already.
  const link::Port& input = link::Prefetcher::port_of(ingress);
  const auto& chip = static_cast<const SwitchChip&>(
      input.owner());  // NOLINT(cppcoreguidelines-pro-type-static-cast-downcast)
  const PortNumber output = chip.linear_output(packet->dlid);
  if (!chip.has_port(raw(output))) {
    return false;
  }
  if (step == 1) {
    link::Prefetcher::port(chip.port(output));
  } else {
    link::Prefetcher::queue(chip.port(output), raw(input.number()));
  }
  return step == 1;
}

PortNumber SwitchChip::linear_output(Lid dlid) const {
  const bool listed = dlid <= forwarding_.limits.linear_top && raw(dlid) < linear_table_.size();
  return listed ? PortNumber{linear_table_[raw(dlid)]} : kNoPort;
}

blocks::Mft::PortMask SwitchChip::multicast_outputs(const Packet& packet) const {
  const Lid top = forwarding_.limits.multicast_top;
  return packet.vl != kManagementVl && (top == kNoLid || packet.dlid <= top)
             ? multicast_table_->lookup(packet.dlid, input_of(packet))
             : blocks::Mft::PortMask{};
}

std::vector<PortNumber> SwitchChip::outputs_for(const Packet& packet) const {
  std::vector<PortNumber> outputs;
  const auto add = [&](PortNumber output) {
    if (output != kManagementPort && output != input_of(packet) && has_port(raw(output))) {
      outputs.push_back(output);
    }
  };
  if (is_multicast(packet.dlid)) {
    for_each_port(multicast_outputs(packet), add);
  } else {
    add(linear_output(packet.dlid));
  }
  return outputs;
}

void SwitchChip::route(Packet& packet) {
  const Lid dlid = packet.dlid;
  if (dlid == kPermissiveLid) {
    return forward(packet, kManagementPort);
  }
  if (is_multicast(dlid)) {
    return replicate(packet);
  }
  PortNumber output = linear_output(dlid);
  if (adaptive_ && packet.may_reorder && !packet.is_management()) [[unlikely]] {
    output = adaptive_->choose(dlid, output, input_of(packet));
  }
  if (!has_port(raw(output))) {
    return cannot_relay(packet);
  }
  // Only subnet management may go back the way that it came.
  if (output == input_of(packet) && output != kManagementPort && packet.vl != kManagementVl) {
    return cannot_relay(packet, PortCounter::kLoopingErrors);
  }
  forward(packet, output);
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

void SwitchChip::drop_unroutable(Packet& packet) {
  is_end_of_tree(packet) ? drop(packet, input_of(packet), DropReason::kNoMember)
                         : cannot_relay(packet);
}

[[gnu::noinline]] void SwitchChip::replicate(Packet& packet) {
  const blocks::Mft::PortMask outputs = multicast_outputs(packet);
  int copies = 0;
  for (const std::uint16_t mask : outputs) {
    copies += std::popcount(mask);
  }
  if (copies == 0) {
    return drop_unroutable(packet);
  }
  tally_.copied += packet.is_data ? copies - 1 : 0;

  // The original stays behind, to count the copies that share its room in the buffer.
  Packet pattern = packet;
  pattern.hold.original = &packet;
  packet.copies = static_cast<std::uint16_t>(copies);
  packet.is_data = false;
  for_each_port(outputs, [&](PortNumber output) {
    Packet& copy = context_.packets.take() = pattern;
    if (!multicast_table_->is_busy_at(context_.calendar.now())) {
      return forward(copy, output);
    }
    copy.output = output;
    context_.calendar.at<&SwitchChip::forward_copy>(multicast_table_->busy_until(), this, &copy);
  });
}

// Cut-through, except that a tail cannot leave before it has come in.
void SwitchChip::forward(Packet& packet, PortNumber output) {
  link::Port& out = port(output);
  const PortNumber input = input_of(packet);
  const bool outruns_input =
      input != kManagementPort && out.phy().is_faster_than(port(input).phy());
  if (output != kManagementPort && !outruns_input) {
    return send(packet, out);
  }
  packet.output = output;
  context_.calendar.at<&SwitchChip::enqueue>(
      packet.tail_at + latency_ - out.time_on_wire(packet.bytes), this, &packet);
}

void SwitchChip::send(Packet& packet, link::Port& out) {
  if (adaptive_) [[unlikely]] {
    return send_adaptively(packet, out);
  }
  out.egress().send(packet, input_of(packet));
}

[[gnu::noinline]] void SwitchChip::send_adaptively(Packet& packet, link::Port& out) {
  out.egress().send(packet, adaptive_->sl2vl_input(packet, out.number()));
  adaptive_->queue_changed(out.number());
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

[[gnu::noinline]] void SwitchChip::cannot_relay(Packet& packet, PortCounter reason) {
  // What was under way at a reset must not show in the fresh counters.
  if (link::Port& in = port(input_of(packet)); in.link_up()) {
    in.counters().add(PortCounter::kRcvSwitchRelayErrors);
    in.counters().add(reason);
  }
  drop(packet, input_of(packet), DropReason::kNoRoute);
}

void SwitchChip::packet_leaving(link::Port& port, Packet& packet, Picoseconds start,
                                Picoseconds /*end*/) {
  if (module_) [[unlikely]] {
    if (input_of(packet) == kManagementPort) {
      count_as_sent(packet, start);
    }
    port.egress().tell_when_wire_frees();
  }
  tell_peripherals({PortEvent::Kind::kSent, port.number(), &packet});
  tally_.data_hops += packet.is_data ? 1 : 0;
  if (marker_) [[unlikely]] {
    marker_->packet_leaving(port, packet, start);
  }
  if (adaptive_) [[unlikely]] {
    adaptive_->queue_changed(port.number());
  }
}

void SwitchChip::packet_not_sent(link::Port& port, Packet& packet, DropReason reason) {
  if (module_ && input_of(packet) == kManagementPort) {
    count_as_sent(packet, context_.calendar.now());
  }
  drop(packet, port.number(), reason);
}

void SwitchChip::load_heard(link::Port& port, const wire::LoadMessage& message) {
  adaptive().load_heard(port.number(), message);
}

void SwitchChip::port_activated(link::Port& port) {
  wake_module();
  if (adaptive_) {
    adaptive_->port_activated(port.number());
  }
}

void SwitchChip::transmit_mad(const MadDescriptor& descriptor) {
  Packet& packet = wrap(descriptor, port(kManagementPort));
  // Its own LIDs need no entry in the table.
  if (descriptor.port == kManagementPort && !port(kManagementPort).has_lid(packet.dlid)) {
    route(packet);
  } else {
    forward(packet, descriptor.port);
  }
}

bool SwitchChip::read_registers(std::uint32_t address, wire::Bytes data) const {
  if (constexpr regs::Window kAdaptive = regs::adaptive::kWindow; kAdaptive.holds(address)) {
    const std::uint32_t offset = kAdaptive.offset(address);
    return adaptive_ ? decode_read(adaptive_->registers(), *adaptive_, offset, data)
                     : decode_read(regs::adaptive::Storage{}, AbsentBlock{}, offset, data);
  }
  if (constexpr regs::Window kMarking = regs::marking::kWindow; kMarking.holds(address)) {
    const std::uint32_t offset = kMarking.offset(address);
    return marker_ ? marker_->read_registers(offset, data)
                   : decode_read(regs::marking::Storage{}, AbsentBlock{}, offset, data);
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
  // Managers set the top first. A table that doubled its way there would waste up to half.
  constexpr std::size_t kBlock = wire::linear_table::kBlockEntries;
  linear_table_.reserve((raw(forwarding_.limits.linear_top) / kBlock + 1) * kBlock);
  write_growing(linear_table_, first, ports, raw(kNoPort));
}

MulticastTable SwitchChip::read(MulticastTable /*tag*/, unsigned index) const {
  return {multicast_table_->read(index)};
}

void SwitchChip::write(MulticastTable mask, unsigned index) {
  multicast_table_->write(index, mask.ports);
}

}  // namespace verbena::chip
