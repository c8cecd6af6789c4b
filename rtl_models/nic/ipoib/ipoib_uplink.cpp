#include "verbena/rtl_models/nic/ipoib/ipoib_uplink.hpp"

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/nic/congestion/rate_limiter.hpp"

namespace verbena::chip {

namespace ipoib = wire::ipoib;

IpoibUplink::IpoibUplink(NicResources& nic)
    : nic_(nic), context_(nic.context), first_input_(nic.inputs.reserve(kLanes, *this)) {}

void IpoibUplink::configure(const offload::UplinkSetup& setup) {
  const bool is_valid = raw(setup.port) >= 1 && raw(setup.port) <= nic_.chip.port_count() &&
                        setup.mtu >= Mtu::k256 && setup.mtu <= Mtu::k4096;
  setup_ = is_valid ? setup : offload::UplinkSetup{};
  port_ = is_valid ? &nic_.chip.port(setup.port) : nullptr;
}

IpoibUplink::Lane IpoibUplink::lane_to(LinkAddress to) const {
  return Lane{raw(to == kBroadcastLinkAddress ? setup_.sl : ipoib::Hop::of(to).sl)};
}

void IpoibUplink::send(LinkAddress to, EtherType type, wire::ConstBytes packet) {
  const Lane lane = lane_to(to);
  const auto pkey = port_ != nullptr ? port_->find_pkey(setup_.pkey) : std::nullopt;
  if (!pkey || waiting_[raw(lane)] == kMostWaiting) {
    return;
  }
  sim::Packet& datagram = context_.packets.take();
  datagram.global = to == kBroadcastLinkAddress;
  const ipoib::Hop hop =
      datagram.global ? ipoib::Hop{setup_.mlid, kMulticastQp, setup_.sl} : ipoib::Hop::of(to);
  datagram.sgid = {kDefaultSubnetPrefix, port_->registers().port_guid.value};
  datagram.dgid = setup_.group;
  datagram.input = static_cast<std::uint16_t>(first_input_ + raw(lane));
  datagram.dlid = hop.lid;
  datagram.slid = port_->registers().address.lid;
  datagram.sl = hop.sl;
  datagram.pkey = port_->pkey_at(*pkey);
  datagram.source_qp = ipoib::kQp;
  datagram.destination_qp = hop.qp;
  datagram.qkey = setup_.qkey;
  datagram.psn = psn_++ & wire::bth::kPsnMask;
  datagram.set_payload_size(static_cast<std::uint32_t>(ipoib::kBytes + packet.size()));
  datagram.payload = std::make_shared_for_overwrite<std::uint8_t[]>(datagram.payload_bytes);
  const wire::Bytes payload(datagram.payload.get(), datagram.payload_bytes);
  std::ranges::fill(payload.first(ipoib::kBytes), 0);
  ipoib::kType.set(payload, type);
  std::copy_n(packet.data(), packet.size(), payload.subspan(ipoib::kBytes).data());

  ++waiting_[raw(lane)];
  stage(&datagram);
}

void IpoibUplink::stage(sim::Packet* packet) {
  if (port_ != nullptr && port_->has_lid(packet->dlid)) {
    ++nic_.tally.sent;
    packet->is_data = true;
    packet->sent_at = context_.calendar.now();
    packet->tail_at = loop_free_at_ =
        std::max(packet->sent_at, loop_free_at_) + port_->time_on_wire(packet->bytes);
    packet_gone(*packet, packet->tail_at);
    packet->input = raw(port_->number());
    context_.calendar.at<&IpoibUplink::deliver>(packet->tail_at, this, packet);
  } else if (port_ == nullptr || nic_.rate_limiter == nullptr ||
             !nic_.rate_limiter->hold(*port_, *packet,
                                      [this](sim::Packet& ready) { release(&ready); })) {
    release(packet);
  }
}

void IpoibUplink::release(sim::Packet* packet) {
  if (port_ == nullptr) {
    packet_gone(*packet, context_.calendar.now());
    context_.packets.give_back(*packet);
  } else {
    port_->egress().send(*packet, PortNumber{});
  }
}

void IpoibUplink::packet_left(link::Port& /*port*/, const sim::Packet& packet, Picoseconds start,
                              Picoseconds end, bool refused) {
  packet_gone(packet, refused ? end : sim::edge_before(start));
}

void IpoibUplink::packet_gone(const sim::Packet& packet, Picoseconds time) {
  context_.calendar.at<&IpoibUplink::make_room>(std::max(time, context_.calendar.now()), this,
                                                static_cast<Lane>(packet.input - first_input_));
}

void IpoibUplink::make_room(Lane lane) {
  if (--waiting_[raw(lane)] == kDepth - 1) {
    client_->room_returned(lane);
  }
}

// The TCP engine buffers what arrives, so the host's bus holds up the window and not the link.
void IpoibUplink::receive(sim::Packet& packet) {
  deliver(&packet);
}

bool IpoibUplink::admits(const sim::Packet& packet) const {
  if (port_ == nullptr || packet.input != raw(port_->number()) || packet.qkey != setup_.qkey ||
      !packet.is_datagram() || packet.payload_bytes < ipoib::kBytes ||
      !link::same_partition(packet.pkey, setup_.pkey)) {
    return false;
  }
  return is_multicast(packet.dlid)
             ? packet.global && packet.dlid == setup_.mlid && packet.dgid == setup_.group
             : port_->has_lid(packet.dlid) && packet.destination_qp == ipoib::kQp;
}

void IpoibUplink::deliver(sim::Packet* packet) {
  link::Ingress::release(std::exchange(packet->hold, {}), context_.packets);
  const bool admitted = admits(*packet);
  if (!admitted) {
    nic_.tally.count_drop(
        static_cast<PortNumber>(packet->input),
        is_multicast(packet->dlid) ? link::DropReason::kNoMember : link::DropReason::kRejected,
        *packet);
  } else {
    ++nic_.tally.delivered;
    const EtherType type = ipoib::kType.get(packet->data());
    const wire::ConstBytes inner = packet->data().subspan(ipoib::kBytes);
    client_->packet_arrived(ipoib::Hop{packet->slid, packet->source_qp, packet->sl}.address(), type,
                            inner, packet->tail_at - packet->sent_at);
  }
  context_.packets.give_back(*packet);
}

}  // namespace verbena::chip
