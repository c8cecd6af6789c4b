#include "verbena/rtl_models/link/cabling.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::link {

Cabling::ChipId Cabling::attach(sim::LinkSocket& chip, unsigned port_count) {
  const auto id = static_cast<ChipId>(connectors_.size());
  const std::string name = basename() + ("_chip" + std::to_string(raw(id)));
  Connector& connector = connectors_.emplace_back(name.c_str(), id, packets_, port_count);
  chip.bind(connector.socket);
  return id;
}

void Cabling::connect(End a, End b, Picoseconds delay) {
  Connector& first = connectors_.at(raw(a.chip));
  Connector& second = connectors_.at(raw(b.chip));
  const bool tapped = first.is_tapped(a.port) || second.is_tapped(b.port);
  jack(a) = {&second, delay, b.port, tapped};
  jack(b) = {&first, delay, a.port, tapped};
}

void Cabling::plug(End a, End b, Picoseconds delay) {
  if (a.port == kManagementPort || b.port == kManagementPort || peer(a) || peer(b) ||
      &jack(a) == &jack(b)) {
    throw std::invalid_argument("a cable needs two free external ports");
  }
  connect(a, b, delay);
  signal(a, sim::LinkFrame::Kind::kSignalFound);
  signal(b, sim::LinkFrame::Kind::kSignalFound);
}

void Cabling::unplug(End end) {
  if (const auto other = peer(end)) {
    // The ports hear first, so that neither sends a packet into the void.
    signal(end, sim::LinkFrame::Kind::kSignalLost);
    signal(*other, sim::LinkFrame::Kind::kSignalLost);
    jack(end) = jack(*other) = {};
  }
}

std::optional<Cabling::End> Cabling::peer(End end) const {
  const Jack& near = connectors_.at(raw(end.chip)).jacks.at(raw(end.port));
  return near.peer == nullptr ? std::nullopt : std::optional(End{near.peer->chip, near.peer_port});
}

void Cabling::signal(End end, sim::LinkFrame::Kind kind) {
  sim::LinkFrame frame{.kind = kind, .port = end.port};
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay;
  connectors_[raw(end.chip)].socket->nb_transport_bw(frame, phase, delay);
}

void Cabling::tap(End end, LinkTap& tap) {
  Jack& near = jack(end);
  connectors_[raw(end.chip)].taps.emplace_back(end.port, &tap);
  if (near.peer != nullptr) {
    near.tapped = near.peer->jacks[raw(near.peer_port)].tapped = true;
    if (sc_core::sc_start_of_simulation_invoked()) {
      signal(end, sim::LinkFrame::Kind::kNoDirect);
      signal({near.peer->chip, near.peer_port}, sim::LinkFrame::Kind::kNoDirect);
    }
  }
}

Cabling::Connector::Connector(const sc_core::sc_module_name& name, ChipId id,
                              sim::PacketPool& packets, unsigned port_count)
    : sc_module(name), chip(id), jacks(port_count + 1), socket("socket"), packets_(packets) {
  socket.bind(*this);
}

bool Cabling::Connector::is_tapped(PortNumber port) const {
  return std::ranges::any_of(taps, [port](const auto& tap) { return tap.first == port; });
}

tlm::tlm_sync_enum Cabling::Connector::nb_transport_fw(sim::LinkFrame& frame, tlm::tlm_phase& phase,
                                                       sc_core::sc_time& delay) {
  const Jack& jack = jacks.at(raw(frame.port));
  if (jack.peer == nullptr) {
    if (frame.packet != nullptr) {
      packets_.give_back(*frame.packet);
    }
    return tlm::TLM_COMPLETED;
  }
  if (jack.tapped) [[unlikely]] {
    const Picoseconds start = sim::time_after(delay);
    show(frame, frame.port, LinkTap::Direction::kOut, start);
    jack.peer->show(frame, jack.peer_port, LinkTap::Direction::kIn, start + jack.delay);
  }
  if (jack.tapped || !calls_directly || !jack.peer->calls_directly) {
    frame.direct = nullptr;
  }
  frame.port = jack.peer_port;
  sc_core::sc_time arrival = delay + sim::to_sc_time(jack.delay);
  return jack.peer->socket->nb_transport_bw(frame, phase, arrival);
}

void Cabling::Connector::show(const sim::LinkFrame& frame, PortNumber port,
                              LinkTap::Direction direction, Picoseconds time) const {
  for (const auto& [tapped_port, tap] : taps) {
    if (tapped_port == port) {
      tap->frame_passed(frame, direction, time);
    }
  }
}

}  // namespace verbena::link
