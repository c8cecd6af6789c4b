#include "verbena/rtl_models/switch/transactor/rtl_switch.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "verbena/firmware/regs/adaptive.hpp"
#include "verbena/firmware/regs/marking.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::chip {
namespace {

using datapath::Reason;

constexpr regs::Window kPortWindow = regs::port::kWindow;
constexpr std::array kTotalsInRtl{
    regs::port::XmitWords::kPlace,     regs::port::XmitPackets::kPlace,
    regs::port::RcvWords::kPlace,      regs::port::RcvPackets::kPlace,
    regs::port::XmitMulticast::kPlace, regs::port::RcvMulticast::kPlace,
    regs::port::XmitDiscards::kPlace,  regs::port::BufferOverruns::kPlace,
    regs::port::XmitWait::kPlace};
constexpr std::array kPortSettingsInRtl{
    regs::port::LinkControl::kPlace, regs::port::HighLimit::kPlace,   regs::port::Policy::kPlace,
    regs::port::Sl2VlAll::kPlace,    regs::port::Arbitration::kPlace, regs::port::Pkey::kPlace,
    regs::port::Sl2Vl::kPlace};

bool is_port_register(std::uint32_t address, std::span<const regs::Place> places) {
  return kPortWindow.holds(address) && std::ranges::any_of(places, [&](const regs::Place& place) {
           return place.holds(kPortWindow.offset(address), 1);
         });
}

PortCounter counter_for(Reason reason) {
  switch (reason) {
    case Reason::kNotArmed:
      return PortCounter::kRcvErrors;
    case Reason::kOverrun:
      return PortCounter::kBufferOverrunErrors;
    case Reason::kVl15Full:
      return PortCounter::kVl15Dropped;
    case Reason::kNoVl:
      return PortCounter::kVlMappingErrors;
    case Reason::kTooLarge:
      return PortCounter::kNeighborMtuDiscards;
    case Reason::kTooOld:
      return PortCounter::kHeadOfQueueDiscards;
    case Reason::kOutboundPkey:
      return PortCounter::kXmitConstraintErrors;
    default:
      return PortCounter::kInactiveDiscards;
  }
}

}  // namespace

RtlSwitch::RtlSwitch(const sc_core::sc_module_name& name, sim::Context& context,
                     const Straps& straps, blocks::BlockFactory& factory, rtl::Core& core)
    : SwitchChip(name, context, straps, factory),
      core_(core),
      transactor_(context, core, *this, ports(), straps.input) {}

void RtlSwitch::reset() {
  SwitchChip::reset();
  transactor_.power_cycle();
  for (const link::Port& each : ports()) {
    for (const regs::Place& total : kTotalsInRtl) {
      totals_before_reset_[total.address(raw(each.number()))] = each.counters().total(total.offset);
    }
  }
}

// Registers

void RtlSwitch::b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) {
  const auto address = static_cast<std::uint32_t>(access.get_address());
  const wire::Bytes data(access.get_data_ptr(), access.get_data_length());
  SwitchChip::b_transport(access, delay);
  if (!access.is_response_ok()) {
    return;
  }
  rtl::ApbMaster::Outcome outcome;
  if (regs::forwarding::kWindow.holds(address) || is_port_register(address, kPortSettingsInRtl)) {
    outcome = access.is_write() ? transactor_.registers().write(address, data)
                                : transactor_.registers().read(address, data);
  } else if (is_port_register(address, kTotalsInRtl) ||
             is_port_register(address, {&regs::port::Counter::kPlace, 1})) {
    outcome.wait_states = read_counter(address, data);
  } else if (access.is_write()) {
    refuse_missing_feature(address);
  }
  if (!outcome.is_answered) {
    access.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  }
  delay = sim::delay_until(sim::time_after(delay) + sim::kCycle * outcome.wait_states);
}

// Returns the wait states.
unsigned RtlSwitch::read_counter(std::uint32_t address, wire::Bytes word) {
  const std::uint32_t offset = kPortWindow.offset(address);
  unsigned wait_states = 0;
  const auto total_at = [&](std::uint32_t its_offset) {
    const std::uint32_t its_address = address - offset + its_offset;
    std::uint64_t total = 0;
    wait_states += transactor_.registers()
                       .read(its_address, {reinterpret_cast<std::uint8_t*>(&total), sizeof total})
                       .wait_states;
    return totals_before_reset_[its_address] + total;
  };
  std::uint32_t value = counter_high_word_;
  if (address % 8 == 0) {
    constexpr regs::Place kCounters = regs::port::Counter::kPlace;
    const link::Counters& counters =
        port(static_cast<PortNumber>(kPortWindow.instance(address))).counters();
    const std::uint64_t whole =
        kCounters.holds(offset, word.size())
            ? counters.get(static_cast<PortCounter>((offset - kCounters.offset) / 8), total_at)
            : total_at(offset);
    value = static_cast<std::uint32_t>(whole);
    counter_high_word_ = static_cast<std::uint32_t>(whole >> 32);
  }
  std::memcpy(word.data(), &value, sizeof value);
  return wait_states;
}

void RtlSwitch::refuse_missing_feature(std::uint32_t address) {
  if (regs::adaptive::kWindow.holds(address)) {
    core_.fail("the subnet manager set up adaptive routing, which a data path in RTL lacks");
  } else if (regs::marking::kWindow.holds(address)) {
    core_.fail("the subnet manager set up congestion control, which a data path in RTL lacks");
  }
}

// Into the RTL

// The MAC drops a damaged frame, as the model's ingress does.
tlm::tlm_sync_enum RtlSwitch::nb_transport_bw(sim::LinkFrame& frame, tlm::tlm_phase& phase,
                                              sc_core::sc_time& delay) {
  using Kind = sim::LinkFrame::Kind;
  if ((frame.kind != Kind::kPacket && frame.kind != Kind::kFlowControl) || frame.bit_errors != 0) {
    return SwitchChip::nb_transport_bw(frame, phase, delay);
  }
  transactor_.expect(frame, sim::time_after(delay));
  return tlm::TLM_COMPLETED;
}

void RtlSwitch::transmit_mad(const MadDescriptor& descriptor) {
  const link::Port& port0 = port(kManagementPort);
  if (descriptor.port == kManagementPort && port0.has_lid(descriptor.peer.lid)) {
    return SwitchChip::transmit_mad(descriptor);
  }
  transactor_.inject(wrap(descriptor, port0), descriptor.port);
}

void RtlSwitch::link_changed(link::Port& port) {
  transactor_.link_changed(port);
  SwitchChip::link_changed(port);
}

// Out of the RTL

void RtlSwitch::packet_stored(link::Port& input, const sim::Packet& packet) {
  if (input.number() != kManagementPort) {
    input.counters().count_received(packet);
    tell_peripherals({PortEvent::Kind::kReceived, input.number(), &packet});
  }
}

void RtlSwitch::packet_copied(const sim::Packet& copy) {
  tally_.copied += copy.is_data ? 1 : 0;
}

void RtlSwitch::packet_sent(link::Port& output, sim::Packet& packet, Picoseconds start,
                            Picoseconds end) {
  output.counters().count_sent(packet);
  tell_peripherals({PortEvent::Kind::kSent, output.number(), &packet});
  tally_.data_hops += packet.is_data ? 1 : 0;
  output.phy().send(packet, start, end);
}

void RtlSwitch::packet_for_port0(sim::Packet& packet, Picoseconds time) {
  packet.output = kManagementPort;
  context_.calendar.at<&RtlSwitch::deliver_to_port0>(time, this, &packet);
}

void RtlSwitch::packet_discarded(link::Port& port, sim::Packet& packet, Reason reason) {
  switch (reason) {
    case Reason::kNoRoute:
      return drop_unroutable(packet);
    case Reason::kLooping:
      return cannot_relay(packet, PortCounter::kLoopingErrors);
    case Reason::kInboundPkey:
      port.counters().add(PortCounter::kRcvConstraintErrors);
      bad_pkey(port, packet);
      return drop(packet, port.number(), link::DropReason::kBadPKey);
    case Reason::kOutboundPkey:
      bad_pkey(port, packet);
      break;
    case Reason::kNoVl:  // the detail belongs to the input
      ports()[packet.input].counters().add(PortCounter::kVlMappingErrors);
      break;
    case Reason::kNotArmed:  // the sender has spent credits on it
      port.phy().send({.kind = sim::LinkFrame::Kind::kFrameStruck}, context_.calendar.now());
      break;
    default:
      break;
  }
  drop(packet, port.number(), port.counters().count_discard(packet, counter_for(reason)));
}

void RtlSwitch::packet_lost(sim::Packet& packet) {
  drop(packet, static_cast<PortNumber>(packet.input), link::DropReason::kLinkDown);
}

}  // namespace verbena::chip
