#include "verbena/rtl_models/link/cabling.hpp"

#include <stdexcept>
#include <string>

#include "verbena/rtl_models/sim/kernel_time.hpp"
#include "verbena/rtl_models/sim/parse.hpp"
#include "verbena/rtl_models/sim/serialize.hpp"

namespace verbena::link {

using sim::LinkFrame;

Cabling::ChipId Cabling::attach(sim::LinkSocket& chip, unsigned port_count, std::span<Port> ports) {
  const auto id = static_cast<ChipId>(connectors_.size());
  const std::string name = basename() + ("_chip" + std::to_string(raw(id)));
  chip.bind(connectors_.emplace_back(name.c_str(), *this, id, port_count, ports).socket);
  return id;
}

void Cabling::connect(End a, End b, Picoseconds delay) {
  jack(a) = {&connector(b), delay, b.port};
  jack(b) = {&connector(a), delay, a.port};
  choose_paths(a);
}

// Two of our ports call each other directly, unless the cable or a transactor must see their
// frames.
void Cabling::choose_paths(End end) {
  const std::optional<End> other = peer(end);
  if (!other) {
    return;
  }
  const auto is_in_rtl = [this](End each) {
    const std::span<Port> ports = connector(each).ports;
    return !ports.empty() && ports[raw(each.port)].egress().is_handed_over();
  };
  const bool needs_frames = is_in_rtl(end) || is_in_rtl(*other) ||
                            connector(end).taps.contains(end.port) ||
                            connector(*other).taps.contains(other->port);
  for (const auto& [from, to] : {std::pair(end, *other), std::pair(*other, end)}) {
    const Connector& receiver = connector(to);
    const bool is_direct = !serialize_frames_ && !needs_frames &&
                           !receiver.noise.contains(to.port) && !receiver.ports.empty();
    if (const std::span<Port> ports = connector(from).ports; !ports.empty()) {
      ports[raw(from.port)].phy().set_cable(jack(from).delay,
                                            is_direct ? &receiver.ports[raw(to.port)] : nullptr);
      sim::Calendar& calendar = ports.front().calendar();
      jack(from).crosses_partitions =
          !receiver.ports.empty() &&
          receiver.ports.front().calendar().partition() != calendar.partition();
      if (jack(from).crosses_partitions) {
        calendar.scheduler().limit_lookahead(
            receiver.ports[raw(to.port)].ingress().timing().earliest_effect(jack(from).delay));
      }
    }
  }
}

void Cabling::plug(End a, End b, Picoseconds delay) {
  if (a.port == kManagementPort || b.port == kManagementPort || peer(a) || peer(b) ||
      &jack(a) == &jack(b)) {
    throw std::invalid_argument("a cable needs two free external ports");
  }
  connect(a, b, delay);
  signal(a, LinkFrame::Kind::kSignalFound);
  signal(b, LinkFrame::Kind::kSignalFound);
}

void Cabling::unplug(End end) {
  if (const auto other = peer(end)) {
    // The ports hear first, so that neither sends a packet into the void.
    signal(end, LinkFrame::Kind::kSignalLost);
    signal(*other, LinkFrame::Kind::kSignalLost);
    jack(end) = jack(*other) = {};
  }
}

std::optional<Cabling::End> Cabling::peer(End end) const {
  const Jack& near = connectors_.at(raw(end.chip)).jacks.at(raw(end.port));
  return near.peer == nullptr ? std::nullopt : std::optional(End{near.peer->chip, near.peer_port});
}

// Pulling or plugging a cable is no frame of another node, so it acts at once.
void Cabling::signal(End end, LinkFrame::Kind kind) {
  if (const std::span<Port> ports = connector(end).ports; !ports.empty()) {
    Phy& phy = ports[raw(end.port)].phy();
    return kind == LinkFrame::Kind::kSignalLost ? phy.cable_pulled() : phy.start_polling();
  }
  LinkFrame frame{.kind = kind, .port = end.port};
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay;
  connector(end).socket->nb_transport_bw(frame, phase, delay);
}

void Cabling::tap(End end, LinkTap& tap) {
  connector(end).taps.emplace(end.port, &tap);
  choose_paths(end);
}

void Cabling::set_noise(End end, const Noise& noise, std::uint64_t seed) {
  if (noise.bit_error_rate == 0 && noise.mad_loss == 0) {
    connector(end).noise.erase(end.port);
  } else {
    connector(end).noise.insert_or_assign(end.port, NoiseSource(noise, seed));
  }
  choose_paths(end);
}

Noise Cabling::noise(End end) const {
  const auto& sources = connectors_.at(raw(end.chip)).noise;
  const auto source = sources.find(end.port);
  return source != sources.end() ? source->second.noise() : Noise{};
}

void Cabling::pass_as_bytes(LinkFrame& frame) {
  if (frame.kind == LinkFrame::Kind::kFlowControl) {
    frame.flow_control = sim::parse_flow_control(sim::serialize(frame.flow_control)).value();
  } else if (frame.kind == LinkFrame::Kind::kPacket) {
    sim::Packet& sent = *frame.packet;
    sim::Packet& received = packets_.take() = sim::Packet{};
    if (!sim::parse(sim::serialize(sent), received)) {
      throw std::logic_error("a packet cannot be parsed from its own bytes");
    }
    received.is_data = sent.is_data;
    received.sent_at = sent.sent_at;
    received.tag = sent.tag;
    received.offered_at = sent.offered_at;
    packets_.give_back(sent);
    frame.packet = &received;
  }
}

Cabling::Connector::Connector(const sc_core::sc_module_name& name, Cabling& cabling, ChipId id,
                              unsigned port_count, std::span<Port> its_ports)
    : sc_module(name), chip(id), ports(its_ports), jacks(port_count + 1), cabling_(cabling) {
  socket.bind(*this);
}

tlm::tlm_sync_enum Cabling::Connector::nb_transport_fw(LinkFrame& frame, tlm::tlm_phase& phase,
                                                       sc_core::sc_time& delay) {
  const Jack& jack = jacks.at(raw(frame.port));
  if (jack.peer == nullptr) {
    if (frame.packet != nullptr) {
      cabling_.packets_.give_back(*frame.packet);
    }
    return tlm::TLM_COMPLETED;
  }
  const Picoseconds start = sim::time_after(delay);
  show(frame, frame.port, LinkTap::Direction::kOut, start);
  jack.peer->show(frame, jack.peer_port, LinkTap::Direction::kIn, start + jack.delay);
  if (cabling_.serialize_frames_) {
    cabling_.pass_as_bytes(frame);
  }
  if (const auto source = jack.peer->noise.find(jack.peer_port);
      source != jack.peer->noise.end() &&
      (frame.kind == LinkFrame::Kind::kPacket || frame.kind == LinkFrame::Kind::kFlowControl)) {
    frame.bit_errors = static_cast<std::uint16_t>(source->second.strike(frame));
  }
  frame.port = jack.peer_port;
  const Picoseconds head = start + jack.delay;
  if (!jack.crosses_partitions) {
    return jack.peer->deliver(frame, phase, head);
  }
  Port& receiver = jack.peer->ports[raw(frame.port)];
  ports.front().calendar().send_to(receiver.calendar().partition(),
                                   receiver.ingress().timing().earliest_effect(head),
                                   [peer = jack.peer, frame, head](Picoseconds /*time*/) {
                                     LinkFrame arriving = frame;
                                     tlm::tlm_phase request = tlm::BEGIN_REQ;
                                     peer->deliver(arriving, request, head);
                                   });
  return tlm::TLM_COMPLETED;
}

tlm::tlm_sync_enum Cabling::Connector::deliver(LinkFrame& frame, tlm::tlm_phase& phase,
                                               Picoseconds head) {
  sc_core::sc_time delay = sim::delay_until(head);
  return socket->nb_transport_bw(frame, phase, delay);
}

void Cabling::Connector::show(const LinkFrame& frame, PortNumber port, LinkTap::Direction direction,
                              Picoseconds time) const {
  for (auto [tap, end] = taps.equal_range(port); tap != end; ++tap) {
    tap->second->frame_passed(frame, direction, time);
  }
}

}  // namespace verbena::link
