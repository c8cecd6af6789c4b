#pragma once

#include <optional>
#include <systemc>
#include <vector>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/rtl_models/chip/mad_queue.hpp"
#include "verbena/rtl_models/sim/packet.hpp"

namespace verbena::chip {

class Chip;

// What Verbena gives a user's SystemC module that takes the place of a switch or an adapter: the
// node's ports with their training, credits, VL arbitration and counters, and firmware that answers
// its MADs. Every other packet is the module's. docs/own-module.md has a guide.
//
// Call it from the module's processes.
class LinkLayer {
 public:
  explicit LinkLayer(Chip& chip) : chip_(chip) {}

  // Notified when a packet's last byte has come in.
  const sc_core::sc_event& packet_arrived() const { return arrived_; }
  // The oldest packet that has come in, or null. It keeps its credits, which is how a slow module
  // pushes back, until it is consumed or dropped, or has left again.
  sim::Packet* receive();
  static PortNumber input_of(const sim::Packet& packet) {
    return static_cast<PortNumber>(packet.input);
  }
  // These end a received packet's life, and count it as delivered or as lost.
  void consume(sim::Packet& packet);
  void drop(sim::Packet& packet);

  // A blank packet. Set its fields, and call set_payload_size() last.
  sim::Packet& new_packet();
  // For a multicast: another packet with the same content, which holds no credits.
  sim::Packet& copy(const sim::Packet& packet);
  // Queues a new, copied or received packet at a port, which takes it over.
  void send(PortNumber port, sim::Packet& packet);
  // Notified when a packet has left a port, or a port has become Active.
  const sc_core::sc_event& port_ready() const { return ready_; }
  // What waits at a port, in credits of 64 bytes.
  Blocks queued(PortNumber port) const;

  // What the subnet manager has set. A switch has its LID and P_Keys at port 0.
  unsigned port_count() const;
  PortState state(PortNumber port) const;
  Lid lid(PortNumber port) const;
  PKey pkey(PortNumber port, unsigned index) const;
  // A switch's outputs for a received packet, by its linear or multicast forwarding table. Empty if
  // there is no route.
  std::vector<PortNumber> outputs_for(const sim::Packet& packet) const;

  // For a module that is also its host's PCIe function; see Platform::plug_function(). From this
  // call on, the commands and MADs between the host and the node's firmware pass through it.
  void claim_host_channel() { has_host_channel_ = true; }
  // Notified when firmware has sent something to the host, or may have room again.
  const sc_core::sc_event& host_channel_changed() const { return host_channel_changed_; }
  // False while the mailbox is full of the host's entries, and during a function reset.
  bool firmware_has_room() const;
  // A command, or a MAD to send. False if a field of `peer` or a MAD's port is out of range.
  bool to_firmware(MadDescriptor descriptor);
  // The oldest reply, port event or MAD for the host.
  std::optional<MadDescriptor> from_firmware();
  // A function level reset: firmware forgets the driver, and answers no earlier command.
  void reset_host_channel();

 private:
  friend class Chip;

  void pass_to_host(const MadDescriptor& descriptor);
  void notify_host_channel();

  Chip& chip_;
  sim::PacketQueue arrivals_;
  sc_core::sc_event arrived_;
  sc_core::sc_event ready_;
  bool has_host_channel_ = false;
  MadQueue for_host_;
  sc_core::sc_event host_channel_changed_;
};

}  // namespace verbena::chip
