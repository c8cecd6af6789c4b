#pragma once

#include <memory>
#include <vector>

#include "verbena/firmware/regs/forwarding.hpp"
#include "verbena/rtl_models/chip/chip.hpp"

namespace verbena::chip {

class AdaptiveRouter;
class Marker;

// A cut-through switch. Packets wait in their input's buffer, queued by output and VL, and the
// crossbar never blocks.
class SwitchChip : public Chip {
 public:
  SwitchChip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
             blocks::BlockFactory& factory);
  ~SwitchChip() override;

  void reset() override;
  std::vector<PortNumber> outputs_for(const sim::Packet& packet) const override;

  // Its entry in the linear forwarding table; kNoPort above LinearFDBTop.
  PortNumber linear_output(Lid dlid) const;

  // The handlers of the forwarding block.
  void read(regs::forwarding::LinearTable, std::uint32_t first, wire::Bytes ports) const;
  void write(regs::forwarding::LinearTable, std::uint32_t first, wire::ConstBytes ports);
  regs::forwarding::MulticastTable read(regs::forwarding::MulticastTable, unsigned index) const;
  void write(regs::forwarding::MulticastTable mask, unsigned index);

 protected:
  void transmit_mad(const MadDescriptor& descriptor) override;
  // A packet's tail has come, or is near enough for it to go on to `packet->output`.
  void enqueue(sim::Packet* packet);
  // Counts and drops a packet for which the tables have no output.
  void drop_unroutable(sim::Packet& packet);
  void cannot_relay(sim::Packet& packet, PortCounter reason = PortCounter::kDlidMappingErrors);

 private:
  bool read_registers(std::uint32_t address, wire::Bytes data) const override;
  bool write_registers(std::uint32_t address, wire::ConstBytes data) override;
  void packet_arrived(link::Port& port, sim::Packet& packet) override;
  void packet_leaving(link::Port& port, sim::Packet& packet, Picoseconds start,
                      Picoseconds end) override;
  void packet_not_sent(link::Port& port, sim::Packet& packet, link::DropReason reason) override;
  void load_heard(link::Port& port, const wire::LoadMessage& message) override;
  void port_activated(link::Port& port) override;

  blocks::Mft::PortMask multicast_outputs(const sim::Packet& packet) const;
  void route(sim::Packet& packet);
  static bool prefetch_arrival(const link::Ingress& ingress, sim::PrefetchStep step,
                               const sim::Packet* packet);
  bool is_end_of_tree(const sim::Packet& packet) const;
  void replicate(sim::Packet& packet);
  void forward(sim::Packet& packet, PortNumber output);
  void send(sim::Packet& packet, link::Port& out);
  void send_adaptively(sim::Packet& packet, link::Port& out);
  void forward_copy(sim::Packet* copy) { forward(*copy, copy->output); }
  AdaptiveRouter& adaptive();
  Marker& marker();

  Picoseconds latency_;  // from head in to head out, unloaded
  Blocks buffer_per_vl_;
  regs::forwarding::Storage forwarding_;
  std::vector<std::uint8_t> linear_table_;    // it grows on use
  std::unique_ptr<AdaptiveRouter> adaptive_;  // made on the first write
  std::unique_ptr<Marker> marker_;            // likewise
  std::unique_ptr<blocks::Mft> multicast_table_;
};

}  // namespace verbena::chip
