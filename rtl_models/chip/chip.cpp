#include "verbena/rtl_models/chip/chip.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "verbena/rtl_models/chip/host_interface.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::chip {

using namespace regs::node;

Chip::Chip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
           blocks::BlockFactory& factory)
    : sc_module(name),
      context_(context),
      bus_(context.calendar, straps.bus),
      host_sockets(
          [this](tlm::tlm_generic_payload& access) { host_interface().function().access(access); }),
      factory_(factory),
      outgoing_(context.calendar,
                [this](const MadDescriptor& descriptor) { dispatch(descriptor); }) {
  if (straps.ports.size() < 2 || straps.ports.size() > kMaxPorts + 1) {
    throw std::invalid_argument("a chip has 1 to 254 ports");
  }
  link_socket.bind(*this);
  link::PortOwner& owner = *this;
  ports_.reserve(straps.ports.size());
  for (const link::PortStraps& port : straps.ports) {
    ports_.emplace_back(context, owner, static_cast<PortNumber>(ports_.size()), port, straps.input,
                        factory);
  }
  registers_.chip = {straps.type, straps.enhanced_port0,
                     static_cast<std::uint8_t>(ports_.size() - 1)};
  registers_.vendor.id = straps.vendor_id;
  registers_.device.id = straps.device_id;
  registers_.node_guid = {straps.guid};
  registers_.system_guid = {straps.system_guid};
  std::copy_n(straps.description.begin(), std::min(straps.description.size(), description_.size()),
              description_.begin());
  strapped_description_ = description_;
}

Chip::~Chip() = default;

HostInterface& Chip::host_interface() {
  if (!host_interface_) {
    host_interface_ = std::make_unique<HostInterface>(*this);
  }
  return *host_interface_;
}

void Chip::reset() {
  for (link::Port& each : ports_) {
    each.reset(factory_);
  }
  registers_.interrupt_enable = {};
  registers_.bad_pkey = {};
  description_ = strapped_description_;
  link_events_ = {};
  identity_events_ = {};
  outgoing_.lose([](const MadDescriptor& /*descriptor*/) { return true; });
  mailbox_.reset();
  reset_engines();
  if (host_interface_) {
    host_interface_->power_cycle();
  }
  for (const std::unique_ptr<Peripheral>& peripheral : peripherals_) {
    peripheral->reset();
  }
}

void Chip::add_peripheral(std::unique_ptr<Peripheral> peripheral) {
  peripherals_.push_back(std::move(peripheral));
  has_peripherals_ = true;
}

bool Chip::access_elsewhere(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) {
  for (const std::unique_ptr<Peripheral>& peripheral : peripherals_) {
    const Picoseconds time = sim::time_after(delay);
    if (const std::optional<Picoseconds> wait =
            peripheral->access(access.is_write(), static_cast<std::uint32_t>(access.get_address()),
                               {access.get_data_ptr(), access.get_data_length()}, time)) {
      delay = sim::delay_until(time + *wait);
      return true;
    }
  }
  return false;
}

bool Chip::peek_elsewhere(std::uint32_t address, wire::Bytes data) {
  return std::ranges::any_of(
      peripherals_, [&](const auto& peripheral) { return peripheral->peek(address, data); });
}

[[gnu::noinline]] void Chip::tell_each_peripheral(const PortEvent& event) {
  for (const std::unique_ptr<Peripheral>& peripheral : peripherals_) {
    peripheral->watch(event);
  }
}

bool Chip::has_peripheral_interrupt() const {
  return std::ranges::any_of(peripherals_, &Peripheral::is_interrupting);
}

void Chip::forget_host() {
  outgoing_.lose([](const MadDescriptor& descriptor) { return descriptor.command; });
  mailbox_.discard_hosts();
  reset_engines();
}

link::Port& Chip::end_port_of(PortNumber number) {
  return ports_.at(is_switch() ? 0 : raw(number));
}

void Chip::set_node_guid(Guid guid) {
  registers_.node_guid = {guid};
  for (unsigned number = 1; number <= port_count(); ++number) {
    identity_changed(static_cast<PortNumber>(number));
  }
}

void Chip::set_port_guid(PortNumber number, Guid guid) {
  end_port_of(number).registers().port_guid = {guid};
  identity_changed(number);
}

void Chip::set_address(PortNumber number, Lid lid, std::uint8_t lmc) {
  constexpr unsigned kLargestLmc = 7;
  if (lid > kLastUnicastLid || lmc > kLargestLmc) {
    throw std::invalid_argument("a port's LID is at most 0xBFFF, and its LMC at most 7");
  }
  regs::port::Storage& registers = end_port_of(number).registers();
  registers.address = {lid, lmc};
  // Firmware may have yet to boot.
  registers.boot_address = {lid, lmc};
  identity_changed(number);
}

void Chip::identity_changed(PortNumber number) {
  if (const unsigned bit = raw(end_port_of(number).number()); bit <= kMaxAdapterPorts) {
    identity_events_.value |= 1U << bit;
    update_interrupt();
  }
}

bool Chip::read_registers(std::uint32_t address, wire::Bytes data) const {
  if (constexpr auto kMailbox = regs::mailbox::kWindow; kMailbox.holds(address)) {
    return mailbox_.read_registers(kMailbox.offset(address), data);
  }
  if (constexpr auto kPorts = regs::port::kWindow;
      kPorts.holds(address) && has_port(kPorts.instance(address))) {
    return ports_[kPorts.instance(address)].read_registers(kPorts.offset(address), data);
  }
  return kWindow.holds(address) && decode_read(registers_, *this, kWindow.offset(address), data);
}

bool Chip::write_registers(std::uint32_t address, wire::ConstBytes data) {
  if (constexpr auto kMailbox = regs::mailbox::kWindow; kMailbox.holds(address)) {
    return mailbox_.write_registers(kMailbox.offset(address), data);
  }
  if (constexpr auto kPorts = regs::port::kWindow;
      kPorts.holds(address) && has_port(kPorts.instance(address))) {
    return ports_[kPorts.instance(address)].write_registers(kPorts.offset(address), data);
  }
  return kWindow.holds(address) && decode_write(registers_, *this, kWindow.offset(address), data);
}

// Inlined, its flags stay in registers.
[[gnu::always_inline]] inline InterruptStatus Chip::read(InterruptStatus /*tag*/) const {
  return {.mad = !mailbox_.empty(),
          .link = std::reduce(link_events_.begin(), link_events_.end(), 0U, std::bit_or()) != 0,
          .identity = identity_events_.value != 0,
          .bad_pkey = registers_.bad_pkey.valid,
          .offload = has_offload_work(),
          .pacing = has_pacing_work(),
          .function_reset = host_interface_ && host_interface_->is_resetting(),
          .peripheral = has_peripherals_ && has_peripheral_interrupt()};
}

LinkEvents Chip::read(LinkEvents /*tag*/, unsigned word) const {
  return {link_events_[word]};
}

void Chip::write(LinkEvents handled, unsigned word) {
  link_events_[word] &= ~handled.value;
  update_interrupt();
}

void Chip::write(IdentityEvents handled) {
  identity_events_.value &= ~handled.value;
  update_interrupt();
}

void Chip::write(BadPkeyClear /*command*/) {
  registers_.bad_pkey = {};
  update_interrupt();
}

void Chip::write(FunctionResetDone /*command*/) {
  host_interface().finish_reset();
}

void Chip::write(Description /*tag*/, std::uint32_t offset, wire::ConstBytes data) {
  std::ranges::copy(data, &description_[offset]);
}

void Chip::read(Description /*tag*/, std::uint32_t offset, wire::Bytes data) const {
  std::copy_n(&description_[offset], data.size(), data.begin());
}

// A waiting MAD is by far the most common cause, and saves gathering all the others.
void Chip::update_interrupt() {
  interrupt->set_interrupt(
      (!mailbox_.empty() && registers_.interrupt_enable.mad) ||
      (read(InterruptStatus{}).encode() & registers_.interrupt_enable.encode()) != 0);
}

void Chip::link_changed(link::Port& port) {
  tell_peripherals(
      {port.link_up() ? PortEvent::Kind::kLinkUp : PortEvent::Kind::kLinkDown, port.number()});
  link_events_[raw(port.number()) / 32] |= 1U << raw(port.number()) % 32;
  update_interrupt();
}

void Chip::bad_pkey(link::Port& port, const sim::Packet& packet) {
  if (!registers_.bad_pkey.valid) {
    registers_.bad_pkey = {true, packet.sl, port.number(), packet.pkey};
    registers_.bad_pkey_source = {packet.slid, packet.source_qp};
    registers_.bad_pkey_destination = {packet.dlid, packet.destination_qp};
    update_interrupt();
  }
}

tlm::tlm_sync_enum Chip::nb_transport_bw(sim::LinkFrame& frame, tlm::tlm_phase& /*phase*/,
                                         sc_core::sc_time& delay) {
  port(frame.port).ingress().expect(frame, sim::time_after(delay));
  return tlm::TLM_COMPLETED;
}

void Chip::put_on_wire(sim::LinkFrame& frame, Picoseconds start) {
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = sim::delay_until(start);
  link_socket->nb_transport_fw(frame, phase, delay);
}

void Chip::mailbox_changed() {
  update_interrupt();
  if (host_interface_ && mailbox_.has_room_for_host()) {
    host_interface_->mailbox_has_room();
  }
  if (module_ && module_->has_host_channel_) {
    module_->notify_host_channel();
  }
}

void Chip::mad_written(const MadDescriptor& descriptor) {
  outgoing_.send(descriptor, sim::time_after(access_delay()));
}

void Chip::dispatch(const MadDescriptor& descriptor) {
  if (descriptor.host && module_ && module_->has_host_channel_) {
    module_->pass_to_host(descriptor);
  } else if (descriptor.host) {
    host_interface().deliver(descriptor);
  } else if (has_port(raw(descriptor.port))) {
    transmit_mad(descriptor);
  }
}

sim::Packet& Chip::wrap(const MadDescriptor& descriptor, const link::Port& end_port) {
  const wire::MadAddress& to = descriptor.peer;
  const bool is_smp = to.qp == kSubnetManagementQp;
  sim::Packet& packet = context_.packets.take();
  packet.dlid = to.lid;
  packet.slid = to.lid == kPermissiveLid ? kPermissiveLid : end_port.lid_with(to.path_bits);
  packet.vl = is_smp ? kManagementVl : Vl{};
  packet.sl = to.sl;
  packet.pkey = is_smp ? kDefaultPKey : end_port.pkey_at(to.pkey_index);
  packet.destination_qp = to.qp;
  packet.source_qp = is_smp ? kSubnetManagementQp : kGeneralServicesQp;
  packet.qkey = is_smp ? 0 : wire::kGeneralServicesQKey;
  packet.payload = std::make_shared_for_overwrite<std::uint8_t[]>(wire::kMadBytes);
  std::copy(descriptor.mad.begin(), descriptor.mad.end(), packet.payload.get());
  packet.set_payload_size(wire::kMadBytes);
  return packet;
}

void Chip::unwrap(sim::Packet& packet, PortNumber input, link::Port& end_port) {
  const bool is_smp = packet.vl == kManagementVl;
  const auto pkey_index = is_smp ? 0 : end_port.find_pkey(packet.pkey);
  const bool is_mad =
      packet.payload_bytes == wire::kMadBytes && packet.is_datagram() &&
      packet.destination_qp == (is_smp ? kSubnetManagementQp : kGeneralServicesQp) &&
      (is_smp || packet.qkey == wire::kGeneralServicesQKey);
  if (!pkey_index) {
    end_port.pkey_violated(packet);
  }
  if (!is_mad || !pkey_index) {
    return drop(packet, input,
                pkey_index ? link::DropReason::kRejected : link::DropReason::kBadPKey);
  }
  MadDescriptor descriptor{
      .peer = {packet.slid, packet.source_qp, packet.sl, static_cast<std::uint16_t>(*pkey_index),
               end_port.path_bits_of(packet.dlid)},
      .port = input};
  std::ranges::copy(packet.data(), descriptor.mad.begin());
  if (!mailbox_.put(descriptor) && is_smp) {
    port(input).counters().add(PortCounter::kVl15Dropped);
  }
  retire(packet);
}

LinkLayer& Chip::hand_over_to_module() {
  for (link::Port& each : ports_) {
    each.ingress().wait_for_tails();
  }
  return *(module_ = std::make_unique<LinkLayer>(*this));
}

void Chip::pass_to_module(sim::Packet& packet) {
  module_->arrivals_.push(packet);
  module_->arrived_.notify(sim::delay_until(context_.calendar.now()));
}

void Chip::wake_module() {
  if (module_) {
    module_->ready_.notify(sim::delay_until(context_.calendar.now()));
  }
}

void Chip::packet_not_received(link::Port& port, sim::Packet& packet, link::DropReason reason) {
  drop(packet, port.number(), reason);
}

void Chip::retire(sim::Packet& packet) {
  const sim::BufferHold hold = packet.hold;
  context_.packets.give_back(packet);
  link::Ingress::release(hold, context_.packets);
}

void Chip::drop(sim::Packet& packet, PortNumber where, link::DropReason reason) {
  tell_peripherals({PortEvent::Kind::kDiscarded, where, &packet, reason});
  if (packet.is_data) {
    tally_.count_drop(where, reason, packet);
  }
  retire(packet);
}

}  // namespace verbena::chip
