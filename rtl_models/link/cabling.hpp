#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "verbena/rtl_models/sim/link_socket.hpp"

namespace verbena::link {

// Watches both directions of one port.
class LinkTap {
 public:
  enum class Direction : std::uint8_t { kOut, kIn };

  // `time` is when the frame's first byte passes the port.
  virtual void frame_passed(const sim::LinkFrame& frame, Direction direction, Picoseconds time) = 0;

 protected:
  ~LinkTap() = default;
};

// The cables of a fabric. SystemC cannot bind anew after elaboration, so chips bind to this and
// not to each other, and a cable is an entry in a table.
class Cabling : public sc_core::sc_module {
 public:
  // Chips are numbered in the order in which they were attached.
  enum class ChipId : std::uint32_t {};

  struct End {
    ChipId chip{};
    PortNumber port{};
  };

  Cabling(const sc_core::sc_module_name& name, sim::PacketPool& packets)
      : sc_module(name), packets_(packets) {}

  // Only during elaboration.
  ChipId attach(sim::LinkSocket& chip, unsigned port_count);
  // The chip's ports are link::Ports. Two such may call each other directly, while nobody watches.
  void allow_direct_calls(ChipId chip) { connectors_.at(raw(chip)).calls_directly = true; }
  // A cable that is there from the start.
  void connect(End a, End b, Picoseconds delay);
  // These also tell both ports. `plug` throws std::invalid_argument unless it gets two free ones.
  void plug(End a, End b, Picoseconds delay);
  void unplug(End end);
  std::optional<End> peer(End end) const;
  void tap(End end, LinkTap& tap);

 private:
  class Connector;

  struct Jack {
    Connector* peer = nullptr;
    Picoseconds delay;
    PortNumber peer_port{};
    bool tapped = false;  // at either end
  };

  // A module of its own, because SystemC lets only a module under construction make sockets.
  class Connector final : public sc_core::sc_module, public sim::CableReceiver {
   public:
    Connector(const sc_core::sc_module_name& name, ChipId id, sim::PacketPool& packets,
              unsigned port_count);

    tlm::tlm_sync_enum nb_transport_fw(sim::LinkFrame& frame, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;

    bool is_tapped(PortNumber port) const;

    ChipId chip;
    bool calls_directly = false;
    std::vector<Jack> jacks;  // by port
    std::vector<std::pair<PortNumber, LinkTap*>> taps;
    sim::CableSocket socket;

   private:
    void show(const sim::LinkFrame& frame, PortNumber port, LinkTap::Direction direction,
              Picoseconds time) const;

    sim::PacketPool& packets_;
  };

  Jack& jack(End end) { return connectors_.at(raw(end.chip)).jacks.at(raw(end.port)); }
  void signal(End end, sim::LinkFrame::Kind kind);

  sim::PacketPool& packets_;
  std::deque<Connector> connectors_;
};

}  // namespace verbena::link
