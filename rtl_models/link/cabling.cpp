#include "verbena/rtl_models/link/cabling.hpp"

#include <string>

#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::link {

Cabling::ChipId Cabling::attach(sim::LinkSocket& chip, unsigned port_count) {
  const auto id = static_cast<ChipId>(connectors_.size());
  // Sockets belong to the module that is under construction, which by now is not this one.
  simcontext()->hierarchy_push(this);
  const std::string name = "chip" + std::to_string(raw(id));
  Connector& connector = connectors_.emplace_back(name.c_str(), packets_, port_count);
  simcontext()->hierarchy_pop();
  chip.bind(connector.socket);
  return id;
}

void Cabling::connect(End a, End b, Picoseconds delay) {
  jack(a) = {&connectors_[raw(b.chip)], delay, b.port};
  jack(b) = {&connectors_[raw(a.chip)], delay, a.port};
}

void Cabling::tap(End end, LinkTap& tap) {
  Jack& near = jack(end);
  connectors_[raw(end.chip)].taps.emplace_back(end.port, &tap);
  if (near.peer != nullptr) {
    near.tapped = near.peer->jacks[raw(near.peer_port)].tapped = true;
  }
}

Cabling::Connector::Connector(const char* name, sim::PacketPool& packets, unsigned port_count)
    : jacks(port_count + 1), socket(name), packets_(packets) {
  socket.bind(*this);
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
