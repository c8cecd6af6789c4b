#include "verbena/rtl_models/nic/nic_chip.hpp"

#include "verbena/rtl_models/nic/congestion/pacer.hpp"
#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"
#include "verbena/rtl_models/nic/ipoib/ipoib_uplink.hpp"
#include "verbena/rtl_models/nic/iwarp/iwarp_engine.hpp"
#include "verbena/rtl_models/nic/host_bus/queue_pair_mux.hpp"
#include "verbena/rtl_models/nic/infiniband/transport_engine.hpp"
#include "verbena/rtl_models/nic/tcp/card/card.hpp"

namespace verbena::chip {

using link::DropReason;
using sim::Packet;

NicChip::NicChip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
                 blocks::BlockFactory& factory, const HostBus& bus, OffloadStraps offload)
    : Chip(name, context, straps, factory),
      receiver_(bus),
      sender_(context, bus),
      bus_latency_(bus.latency),
      offload_(std::move(offload)) {}

NicChip::~NicChip() = default;

TransportEngine& NicChip::transport() {
  if (!transport_) {
    transport_ = std::make_unique<TransportEngine>(context_, *this, tally_, sender_, receiver_);
  }
  return *transport_;
}

IwarpEngine& NicChip::iwarp() {
  if (!iwarp_) {
    iwarp_ =
        std::make_unique<IwarpEngine>(context_.calendar, card(), factory_.crc32c(), bus_latency_);
  }
  return *iwarp_;
}

Pacer& NicChip::pacer() {
  if (!pacer_) {
    pacer_ = std::make_unique<Pacer>(context_, *this, sender_, [this] { update_interrupt(); });
    sender_.set_pacer(*pacer_);
  }
  return *pacer_;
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
    host_queues_ = std::make_unique<HostQueues>(queue_pairs(), [this] {
      context_.calendar.at<&HostQueues::interrupt>(context_.calendar.now() + bus_latency_,
                                                   host_queues_.get());
    });
  }
  return *host_queues_;
}

IpoibUplink& NicChip::ipoib() {
  if (!ipoib_) {
    ipoib_ = std::make_unique<IpoibUplink>(context_, *this, tally_, sender_, receiver_);
  }
  return *ipoib_;
}

offload::Card& NicChip::card() {
  if (!card_) {
    const bool on_ethernet = offload_.ethernet != nullptr;
    offload::Uplink& uplink = on_ethernet ? *offload_.ethernet : ipoib();
    impaired_ = offload_.impair ? offload_.impair(uplink) : nullptr;
    card_ = std::make_unique<offload::Card>(
        context_.calendar, factory_.tcb_memory(), impaired_ ? *impaired_ : uplink,
        offload::CardSetup{on_ethernet ? offload::kEthernetTiming : offload::kFabricTiming,
                           bus_latency_, offload_.seed},
        [this] { update_interrupt(); });
  }
  return *card_;
}

bool NicChip::has_offload_work() const {
  return card_ && card_->window().has_work();
}

bool NicChip::has_pacing_work() const {
  return pacer_ && pacer_->has_work();
}

bool NicChip::read_registers(std::uint32_t address, wire::Bytes data) const {
  if (constexpr regs::Window kPacing = regs::pacing::kWindow; kPacing.holds(address)) {
    // It starts switched off, so making it changes nothing that can be seen.
    return const_cast<NicChip*>(this)->pacer().read_registers(kPacing.offset(address), data);
  }
  if (constexpr regs::Window kOffload = regs::offload::kWindow; kOffload.holds(address)) {
    // An unused card has no state, so making it changes nothing that can be seen.
    return const_cast<NicChip*>(this)->card().window().read_registers(kOffload.offset(address),
                                                                      data);
  }
  constexpr regs::Window kContexts = regs::contexts::kWindow;
  if (!kContexts.holds(address)) {
    return Chip::read_registers(address, data);
  }
  const std::uint32_t offset = kContexts.offset(address);
  return host_queues_ ? host_queues_->read_registers(offset, data)
                      : decode_read(regs::contexts::Storage{}, *this, offset, data);
}

bool NicChip::write_registers(std::uint32_t address, wire::ConstBytes data) {
  if (constexpr regs::Window kPacing = regs::pacing::kWindow; kPacing.holds(address)) {
    return pacer().write_registers(kPacing.offset(address), data);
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
  sender_.port_activated(port);
  if (transport_) {
    transport_->port_activated(port);
  }
}

void NicChip::reset() {
  Chip::reset();
  receiver_.reset();
  if (pacer_) {
    pacer_->reset();
  }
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

void NicChip::send_letter(const Letter& letter) {
  link::Port& out = port(letter.port);
  Packet& packet = wrap(letter, out);
  if (out.has_lid(packet.dlid)) {
    unwrap(packet, letter.port, out);
  } else {
    out.send(packet, PortNumber{});
  }
}

void NicChip::add_send_queue(const SendQueueSetup& setup, WorkSource& source) {
  if (setup.transport == Transport::kRc) {
    transport().add_flow(setup, source);
  } else {
    sender_.add_queue(port(setup.port), setup, source);
  }
}

void NicChip::packet_leaving(link::Port& /*port*/, Packet& packet, Picoseconds start,
                             Picoseconds end) {
  if (packet.opcode == wire::Opcode::kCnp) {
    pacer_->notice_gone(packet);
  } else if (packet.staged) {
    packet.staged = false;
    packet.is_data = true;
    packet.sent_at = start;
    ++tally_.sent;
    if (packet.origin != nullptr) {
      Scheduler::packet_gone(context_.calendar, packet, end);
    } else if (IpoibUplink::owns(packet)) {
      ipoib_->packet_gone(packet, sim::edge_before(start));
    } else {
      sender_.packet_gone(packet, end);
    }
  }
}

void NicChip::packet_refused(link::Port& port, Packet& packet, DropReason reason) {
  if (packet.staged && packet.opcode == wire::Opcode::kCnp) {
    pacer_->notice_gone(packet);
  } else if (packet.staged) {
    ++tally_.sent;
    tally_.count_drop(port.number(), reason, packet);
    if (packet.origin != nullptr) {
      transport_->scheduler().packet_refused(port, packet);
    } else if (IpoibUplink::owns(packet)) {
      // It takes its time too, or a sender whose packets are all refused would spin.
      ipoib_->packet_gone(packet, context_.calendar.now() + port.time_on_wire(packet.bytes));
    } else {
      sender_.packet_refused(packet);
    }
  }
  drop(packet, port.number(), reason);
}

void NicChip::packet_arriving(Packet& packet, Picoseconds /*head*/) {
  context_.calendar.at<&NicChip::packet_arrived, &NicChip::prefetch_for_arrival>(packet.tail_at,
                                                                                 this, &packet);
}

void NicChip::prefetch_for_arrival(sim::PrefetchStep step, const Packet* packet) const {
  if (step == 0) {
    packet->prefetch_core();
    prefetch_common();
    return sim::prefetch(reordering_, receiver_.bus());
  }
  port(static_cast<PortNumber>(packet->input)).prefetch_for_send(step - 1, 0);
  if (packet->opcode == wire::Opcode::kRcAcknowledge && packet->origin != nullptr) {
    return packet->origin->prefetch_for_response(step - 1);
  }
  if (packet->tag == kNoTag || !packet->is_data) {
    return;
  }
  receiver_.prefetch(step - 1, packet->tag);
  if (packet->origin != nullptr && step == 1 && transport_) {
    packet->origin->prefetch_context();
    sim::prefetch(&transport_->scheduler());
  }
}

void NicChip::prefetch_leaving(sim::PrefetchStep step, const Packet& packet) const {
  if (step == 0) {
    sim::prefetch(&packet.origin);
    prefetch_common();
  } else if (packet.staged && packet.origin != nullptr) {
    sim::prefetch(&packet.origin->turn);
  }
}

void NicChip::packet_arrived(Packet* packet) {
  link::Port& in = port(static_cast<PortNumber>(packet->input));
  if (!in.link_up()) {
    // Its tail never came.
    return drop(*packet, in.number(), DropReason::kLinkDown);
  }
  if (packet->vl == kManagementVl || packet->destination_qp <= kGeneralServicesQp) {
    const bool addressed = packet->dlid == kPermissiveLid || in.has_lid(packet->dlid);
    return addressed ? unwrap(*packet, in.number(), in)
                     : drop(*packet, in.number(), DropReason::kWrongAddress);
  }
  if (reordering_ && packet->is_data) [[unlikely]] {
    tally_.reordered += reordering_->is_late(*packet) ? 1 : 0;
  }
  if (!in.find_pkey(packet->pkey)) {
    in.pkey_violated(*packet);
    return drop(*packet, in.number(), DropReason::kBadPKey);
  }
  if (pacer_) [[unlikely]] {
    pacer_->packet_arrived(*packet, in);
  } else {
    packet->marks = 0;  // or its ACK would answer them
  }
  if (packet->opcode == wire::Opcode::kCnp) {
    retire(*packet);
  } else if (packet->origin != nullptr && packet->tag == kNoTag) {
    transport().receive(*packet);
  } else if (IpoibUplink::owns(*packet)) {
    ipoib_ ? ipoib_->receive(*packet)
           : drop(*packet, in.number(),
                  is_multicast(packet->dlid) ? DropReason::kNoMember : DropReason::kRejected);
  } else {
    flow_packet_arrived(*packet, in);
  }
}

void NicChip::flow_packet_arrived(Packet& packet, link::Port& port) {
  if (packet.opcode == wire::Opcode::kRcAcknowledge) {
    if (&packet.origin->port() == &port) {
      packet.origin->receive(packet, port);
    }
    return retire(packet);
  }
  if (!receiver_.is_addressed(packet, port)) {
    return drop(packet, port.number(),
                is_multicast(packet.dlid) ? DropReason::kNoMember : DropReason::kWrongAddress);
  }
  if (packet.origin != nullptr ? !RcFlow::respond(packet, port, transport().scheduler())
                               : !receiver_.accepts(packet)) {
    return drop(packet, port.number(), DropReason::kRejected);
  }
  const Picoseconds taken_at = receiver_.take(packet);
  if (taken_at <= context_.calendar.now()) {
    deliver(packet, taken_at);
  } else {
    // It keeps its room in the buffer meanwhile, which is how a slow host pushes back.
    context_.calendar.at<&NicChip::payload_taken>(taken_at, this, &packet);
  }
}

void NicChip::payload_taken(Packet* packet) {
  deliver(*packet, context_.calendar.now());
}

void NicChip::deliver(Packet& packet, Picoseconds time) {
  receiver_.complete(packet, port(static_cast<PortNumber>(packet.input)), time);
  tally_.delivered += packet.is_data ? 1 : 0;
  retire(packet);
}

}  // namespace verbena::chip
