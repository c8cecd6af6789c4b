#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "verbena/rtl_models/link/noise.hpp"
#include "verbena/rtl_models/link/port.hpp"
#include "verbena/rtl_models/sim/link_socket.hpp"

namespace verbena::link {

// Watches both directions of one port. The two may be simulated on different threads.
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

  // With `serialize_frames`, each packet and flow-control packet crosses its cable as bytes. That
  // proves that nothing but its wire content and its labels reaches the other end.
  Cabling(const sc_core::sc_module_name& name, sim::PacketPool& packets, bool serialize_frames)
      : sc_module(name), packets_(packets), serialize_frames_(serialize_frames) {}

  // Only during elaboration. `ports` are the chip's, from port 0. They are left out for a user's
  // module with a link layer of its own.
  ChipId attach(sim::LinkSocket& chip, unsigned port_count, std::span<Port> ports = {});
  // A cable that is there from the start.
  void connect(End a, End b, Picoseconds delay);
  // These also tell both ports. `plug` throws std::invalid_argument unless it gets two free ones.
  void plug(End a, End b, Picoseconds delay);
  void unplug(End end);
  std::optional<End> peer(End end) const;
  // Tells the two ports of a cable how to reach each other. Call it when a port's timing or its
  // partition has changed.
  void choose_paths(End end);
  void tap(End end, LinkTap& tap);
  // For the frames that are sent to this end from now on. It outlasts resets and cables.
  void set_noise(End end, const Noise& noise, std::uint64_t seed);
  Noise noise(End end) const;

 private:
  class Connector;

  struct Jack {
    Connector* peer = nullptr;
    Picoseconds delay;
    PortNumber peer_port{};
    bool crosses_partitions = false;
  };

  // A module of its own, because SystemC lets only a module under construction make sockets.
  class Connector final : public sc_core::sc_module, public sim::CableReceiver {
   public:
    Connector(const sc_core::sc_module_name& name, Cabling& cabling, ChipId id, unsigned port_count,
              std::span<Port> its_ports);

    tlm::tlm_sync_enum nb_transport_fw(sim::LinkFrame& frame, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    void show(const sim::LinkFrame& frame, PortNumber port, LinkTap::Direction direction,
              Picoseconds time) const;
    tlm::tlm_sync_enum deliver(sim::LinkFrame& frame, tlm::tlm_phase& phase, Picoseconds head);

    ChipId chip;
    std::span<Port> ports;
    std::vector<Jack> jacks;  // by port
    std::multimap<PortNumber, LinkTap*> taps;
    std::map<PortNumber, NoiseSource> noise;
    sim::CableSocket socket{"socket"};

   private:
    Cabling& cabling_;
  };

  Connector& connector(End end) { return connectors_.at(raw(end.chip)); }
  Jack& jack(End end) { return connector(end).jacks.at(raw(end.port)); }
  void signal(End end, sim::LinkFrame::Kind kind);
  void pass_as_bytes(sim::LinkFrame& frame);

  sim::PacketPool& packets_;
  bool serialize_frames_;
  std::deque<Connector> connectors_;
};

}  // namespace verbena::link
