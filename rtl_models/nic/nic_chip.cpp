#include "verbena/rtl_models/nic/nic_chip.hpp"

#include "verbena/rtl_models/chip/absent_block.hpp"
#include "verbena/rtl_models/chip/host_interface.hpp"
#include "verbena/rtl_models/nic/congestion/rate_limiter.hpp"
#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"
#include "verbena/rtl_models/nic/host_bus/queue_pair_mux.hpp"
#include "verbena/rtl_models/nic/infiniband/transport_engine.hpp"
#include "verbena/rtl_models/nic/ipoib/ipoib_uplink.hpp"
#include "verbena/rtl_models/nic/iwarp/iwarp_engine.hpp"
#include "verbena/rtl_models/nic/prefetcher.hpp"
#include "verbena/rtl_models/nic/tcp/card/card.hpp"
#include "verbena/rtl_models/nic/tcp/uplink/stalling_uplink.hpp"

namespace verbena::chip {

using link::DropReason;
using sim::Packet;

NicChip::NicChip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
                 blocks::BlockFactory& factory, const TransportStraps& transport,
                 OffloadStraps offload)
    : Chip(name, context, straps, factory),
      resources_{context, *this, tally_, bus_, transport},
      offload_(std::move(offload)) {
  for (link::Port& port : ports()) {
    port.ingress().set_prefetcher<&NicPrefetcher::arrival>();
  }
}

NicChip::~NicChip() = default;

TransportEngine& NicChip::transport() {
  if (!transport_) {
    transport_ = std::make_unique<TransportEngine>(resources_, static_cast<bool>(reordering_));
  }
  return *transport_;
}

IwarpEngine& NicChip::iwarp() {
  if (!iwarp_) {
    offload::Card& its_card = card();
    std::unique_ptr<blocks::Crc32c> crc = factory_.crc32c();
    if (stalling_) {
      stalling_->wait_for(*crc);
    }
    iwarp_ = std::make_unique<IwarpEngine>(context_.calendar, its_card, std::move(crc), bus_);
  }
  return *iwarp_;
}

RateLimiter& NicChip::rate_limiter() {
  if (!rate_limiter_) {
    rate_limiter_ = std::make_unique<RateLimiter>(resources_, [this] { update_interrupt(); });
    resources_.rate_limiter = rate_limiter_.get();
  }
  return *rate_limiter_;
}

QueuePairs& NicChip::queue_pairs() {
  if (!queue_pairs_) {
    queue_pairs_ = std::make_unique<QueuePairMux>([this]() -> QueuePairs& { return transport(); },
                                                  [this]() -> QueuePairs& { return iwarp(); });
  }
  return *queue_pairs_;
}

HostQueues& NicChip::host_queues() {
  if (!host_queues_) {
    host_queues_ =
        std::make_unique<HostQueues>(context_.calendar, host_interface().function(), queue_pairs(),
                                     [this]() -> TransportEngine& { return transport(); });
  }
  return *host_queues_;
}

IpoibUplink& NicChip::ipoib() {
  if (!ipoib_) {
    ipoib_ = std::make_unique<IpoibUplink>(resources_);
  }
  return *ipoib_;
}

offload::Card& NicChip::card() {
  if (!card_) {
    const bool on_ethernet = offload_.ethernet != nullptr;
    offload::Uplink& uplink = on_ethernet ? *offload_.ethernet : ipoib();
    impaired_ = offload_.impair ? offload_.impair(uplink) : nullptr;
    offload::Uplink& outer = impaired_ ? *impaired_ : uplink;
    std::unique_ptr<blocks::TcbMemory> tcbs = factory_.tcb_memory();
    if (factory_.may_make_rtl()) {
      stalling_ = std::make_unique<offload::StallingUplink>(context_.calendar, outer);
      stalling_->wait_for(*tcbs);
    }
    card_ = std::make_unique<offload::Card>(
        context_.calendar, std::move(tcbs), stalling_ ? *stalling_ : outer,
        host_interface().function(),
        offload::CardSetup{on_ethernet ? offload::kEthernetTiming : offload::kFabricTiming,
                           offload_.seed},
        [this] { update_interrupt(); });
  }
  return *card_;
}

bool NicChip::ring_doorbell(ContextNumber qp, std::uint32_t requests) {
  return host_queues_ && host_queues_->ring_doorbell(qp, requests);
}

bool NicChip::arm(ContextNumber cq, bool solicited_only) {
  return host_queues_ && host_queues_->arm(cq, solicited_only);
}

pcie::SubmissionQueue::Consumer* NicChip::offload_consumer() {
  return &card().host();
}

bool NicChip::has_offload_work() const {
  return card_ && card_->window().has_work();
}

bool NicChip::has_pacing_work() const {
  return rate_limiter_ && rate_limiter_->has_work();
}

bool NicChip::read_registers(std::uint32_t address, wire::Bytes data) const {
  if (constexpr regs::Window kPacing = regs::pacing::kWindow; kPacing.holds(address)) {
    const std::uint32_t offset = kPacing.offset(address);
    return rate_limiter_ ? rate_limiter_->read_registers(offset, data)
                         : decode_read(regs::pacing::Storage{}, AbsentBlock{}, offset, data);
  }
  if (constexpr regs::Window kOffload = regs::offload::kWindow; kOffload.holds(address)) {
    const std::uint32_t offset = kOffload.offset(address);
    return card_ ? card_->window().read_registers(offset, data)
                 : decode_read(regs::offload::Storage{}, AbsentBlock{}, offset, data);
  }
  if (constexpr regs::Window kContexts = regs::contexts::kWindow; kContexts.holds(address)) {
    const std::uint32_t offset = kContexts.offset(address);
    return host_queues_ ? host_queues_->read_registers(offset, data)
                        : decode_read(regs::contexts::Storage{}, AbsentBlock{}, offset, data);
  }
  return Chip::read_registers(address, data);
}

bool NicChip::write_registers(std::uint32_t address, wire::ConstBytes data) {
  if (constexpr regs::Window kPacing = regs::pacing::kWindow; kPacing.holds(address)) {
    return rate_limiter().write_registers(kPacing.offset(address), data);
  }
  if (constexpr regs::Window kOffload = regs::offload::kWindow; kOffload.holds(address)) {
    return card().window().write_registers(kOffload.offset(address), data);
  }
  constexpr regs::Window kContexts = regs::contexts::kWindow;
  return kContexts.holds(address) ? host_queues().write_registers(kContexts.offset(address), data)
                                  : Chip::write_registers(address, data);
}

void NicChip::link_changed(link::Port& port) {
  Chip::link_changed(port);
  if (tally_.observer != nullptr && !port.link_up()) {
    tally_.observer->link_went_down(port.number());
  }
}

void NicChip::port_activated(link::Port& port) {
  if (tally_.observer != nullptr) {
    tally_.observer->port_became_active(port.number());
  }
  wake_module();
  if (transport_) {
    transport_->port_activated();
  }
}

void NicChip::reset() {
  Chip::reset();
  if (rate_limiter_) {
    rate_limiter_->reset();
  }
}

void NicChip::reset_engines() {
  if (card_) {
    card_->reset();
  }
  if (host_queues_) {
    host_queues_->reset();
  }
  if (transport_) {
    transport_->reset();
  }
  if (iwarp_) {
    iwarp_->reset();
  }
}

void NicChip::transmit_mad(const MadDescriptor& descriptor) {
  link::Port& out = port(descriptor.port);
  Packet& packet = wrap(descriptor, out);
  if (out.has_lid(packet.dlid)) {
    unwrap(packet, descriptor.port, out);
  } else {
    out.egress().send(packet, PortNumber{});
  }
}

MessageChannel& NicChip::open_channel(const ChannelSetup& setup, ChannelObserver& observer) {
  return transport().open_channel(setup, observer);
}

void NicChip::set_receiver(MessageReceiver& receiver) {
  transport().set_receiver(receiver);
}

void NicChip::packet_leaving(link::Port& port, Packet& packet, Picoseconds start, Picoseconds end) {
  count_as_sent(packet, start);
  tell_peripherals({PortEvent::Kind::kSent, port.number(), &packet});
  if (PortClient* client = resources_.inputs.client_of(packet)) {
    client->packet_left(port, packet, start, end, false);
  } else if (module_) {
    port.egress().tell_when_wire_frees();
  }
}

void NicChip::packet_not_sent(link::Port& port, Packet& packet, DropReason reason) {
  const Picoseconds now = context_.calendar.now();
  count_as_sent(packet, now);
  if (PortClient* client = resources_.inputs.client_of(packet)) {
    client->packet_left(port, packet, now, now + port.time_on_wire(packet.bytes), true);
  }
  drop(packet, port.number(), reason);
}

void NicChip::packet_arrived(link::Port& port, Packet& packet) {
  tell_peripherals({PortEvent::Kind::kReceived, port.number(), &packet});
  if (packet.is_management()) {
    const bool addressed = packet.dlid == kPermissiveLid || port.has_lid(packet.dlid);
    return addressed ? unwrap(packet, port.number(), port)
                     : drop(packet, port.number(), DropReason::kWrongAddress);
  }
  if (reordering_ && packet.is_data) [[unlikely]] {
    tally_.reordered += reordering_->is_late(packet) ? 1 : 0;
  }
  if (!port.find_pkey(packet.pkey)) {
    port.pkey_violated(packet);
    return drop(packet, port.number(), DropReason::kBadPKey);
  }
  if (module_) [[unlikely]] {
    return pass_to_module(packet);
  }
  if (rate_limiter_) [[unlikely]] {
    packet.source_qp = transport().sender_of(packet);  // for a congestion notice
    rate_limiter_->packet_arrived(packet, port);
  } else {
    packet.marks = 0;  // or its ACK would echo them
  }
  dispatch(port, packet);
}

void NicChip::dispatch(link::Port& port, Packet& packet) {
  if (packet.opcode == wire::Opcode::kCnp) {
    return retire(packet);
  }
  if (packet.destination_qp == wire::ipoib::kQp) {
    return ipoib_ ? ipoib_->receive(packet) : drop(packet, port.number(), DropReason::kRejected);
  }
  if (packet.destination_qp != kMulticastQp || !ipoib_ || !ipoib_->admits(packet)) {
    return transport().receive(packet);
  }
  // A program may have joined IPoIB's broadcast group too.
  if (transport_ && transport_->has_members(packet.dlid)) {
    Packet& copy = context_.packets.take() = packet;
    copy.hold = {};
    tally_.copied += copy.is_data ? 1 : 0;
    transport_->receive(copy);
  }
  ipoib_->receive(packet);
}

}  // namespace verbena::chip
