#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "verbena/firmware/regs/node.hpp"
#include "verbena/rtl_models/chip/link_layer.hpp"
#include "verbena/rtl_models/chip/mad_delay_line.hpp"
#include "verbena/rtl_models/chip/mailbox.hpp"
#include "verbena/rtl_models/chip/peripheral.hpp"
#include "verbena/rtl_models/chip/straps.hpp"
#include "verbena/rtl_models/chip/tally.hpp"
#include "verbena/rtl_models/pcie/host_bus.hpp"
#include "verbena/rtl_models/pcie/sockets.hpp"
#include "verbena/rtl_models/pcie/submission_queue.hpp"
#include "verbena/rtl_models/sim/link_socket.hpp"
#include "verbena/rtl_models/sim/register_bank.hpp"

namespace verbena::chip {

class HostInterface;

// What the switch and the NIC have in common: ports, the mailbox, the node's registers, and the
// PCIe function through which a host reaches the chip. A switch's host is on port 0.
class Chip : public sc_core::sc_module,
             public sim::RegisterBank,
             protected sim::LinkReceiver,
             private Mailbox::Owner,
             public link::PortOwner {
  // What each packet touches lies next to the PortOwner's table of functions.
 protected:
  sim::Context& context_;

 private:
  std::vector<link::Port> ports_;  // by number; never resized, as events point into it

 protected:
  bool has_peripherals_ = false;
  Tally tally_;
  std::unique_ptr<LinkLayer> module_;  // set if a user's module has taken the data path
  pcie::HostBus bus_;

 public:
  ~Chip() override;

  sim::LinkSocket link_socket{"links"};
  pcie::Sockets host_sockets;
  sc_core::sc_port<sim::InterruptInput> interrupt{"interrupt"};

  unsigned port_count() const { return registers_.chip.ports; }
  const link::Port& port(PortNumber number) const { return ports_[raw(number)]; }
  link::Port& port(PortNumber number) { return ports_[raw(number)]; }
  std::span<link::Port> ports() { return ports_; }
  bool is_switch() const { return registers_.chip.node_type == NodeType::kSwitch; }
  const Tally& tally() const { return tally_; }
  void set_observer(FaultObserver& observer) { tally_.observer = &observer; }

  // Before power-on: gives all packets but this node's MADs to a user's module.
  LinkLayer& hand_over_to_module();
  bool has_module() const { return module_ != nullptr; }
  // Where a switch's forwarding tables send a packet that has come in, port 0 apart.
  virtual std::vector<PortNumber> outputs_for(const sim::Packet& /*packet*/) const { return {}; }

  // Before power-on. It must call update_interrupt() when its interrupt line changes.
  void add_peripheral(std::unique_ptr<Peripheral> peripheral);
  void update_interrupt();

  pcie::HostBus& bus() { return bus_; }
  // It is built on first use.
  HostInterface& host_interface();

  // An operator's side. A power cycle keeps the GUIDs and the tally.
  virtual void reset();
  void count_watchdog_reset() { ++registers_.watchdog_resets.value; }
  // These tell firmware. On a switch, any port stands for port 0.
  void set_node_guid(Guid guid);
  void set_port_guid(PortNumber number, Guid guid);
  void set_address(PortNumber number, Lid lid, std::uint8_t lmc);
  void identity_changed(PortNumber number);

  // The handlers of the node's register block.
  regs::node::InterruptStatus read(regs::node::InterruptStatus) const;
  void written(const regs::node::InterruptEnable& /*enable*/) { update_interrupt(); }
  regs::node::LinkEvents read(regs::node::LinkEvents, unsigned word) const;
  void write(regs::node::LinkEvents handled, unsigned word);
  regs::node::IdentityEvents read(regs::node::IdentityEvents /*tag*/) const {
    return identity_events_;
  }
  void write(regs::node::IdentityEvents handled);
  void write(regs::node::BadPkeyClear);
  void write(regs::node::FunctionResetDone);
  void read(regs::node::Description, std::uint32_t offset, wire::Bytes data) const;
  void write(regs::node::Description, std::uint32_t offset, wire::ConstBytes data);

 protected:
  Chip(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
       blocks::BlockFactory& factory);

  bool read_registers(std::uint32_t address, wire::Bytes data) const override;
  bool write_registers(std::uint32_t address, wire::ConstBytes data) override;
  void packet_not_received(link::Port& port, sim::Packet& packet, link::DropReason reason) final;
  void wire_freeing(link::Port& /*port*/) override { wake_module(); }
  void link_changed(link::Port& port) override;
  void bad_pkey(link::Port& port, const sim::Packet& packet) final;
  tlm::tlm_sync_enum nb_transport_bw(sim::LinkFrame& frame, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;

  // Firmware has sent this to a LID or out of a port.
  virtual void transmit_mad(const MadDescriptor& descriptor) = 0;
  // From the host interface. Both doorbells are false if there is no such context.
  virtual bool ring_doorbell(ContextNumber /*qp*/, std::uint32_t /*requests*/) { return false; }
  virtual bool arm(ContextNumber /*cq*/, bool /*solicited_only*/) { return false; }
  // Null if the chip has no TCP engine.
  virtual pcie::SubmissionQueue::Consumer* offload_consumer() { return nullptr; }
  // Destroys all that the host has made.
  virtual void reset_engines() {}
  virtual bool has_offload_work() const { return false; }
  virtual bool has_pacing_work() const { return false; }

  void tell_peripherals(const PortEvent& event) {
    if (has_peripherals_) [[unlikely]] {
      tell_each_peripheral(event);
    }
  }
  bool has_port(unsigned number) const { return number < ports_.size(); }
  // The packet that carries a MAD from an end port.
  sim::Packet& wrap(const MadDescriptor& descriptor, const link::Port& end_port);
  // Gives firmware a packet for QP0 or QP1 that came in on `input`.
  void unwrap(sim::Packet& packet, PortNumber input, link::Port& end_port);
  // Ends the life of a packet that got where it was going, or did not.
  void retire(sim::Packet& packet);
  void drop(sim::Packet& packet, PortNumber where, link::DropReason reason);

  // A packet that this node made is entering the fabric. If it carries data, that counts as sent.
  void count_as_sent(sim::Packet& packet, Picoseconds start) {
    if (!packet.is_data && packet.carries_data()) {
      packet.is_data = true;
      packet.sent_at = start;
      ++tally_.sent;
    }
  }
  void pass_to_module(sim::Packet& packet);
  // Tells the module that it may send again.
  void wake_module();

  blocks::BlockFactory& factory_;
  Mailbox mailbox_{*this};

 private:
  friend class HostInterface;
  friend class LinkLayer;

  bool access_elsewhere(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) final;
  bool peek_elsewhere(std::uint32_t address, wire::Bytes data) final;
  void tell_each_peripheral(const PortEvent& event);
  bool has_peripheral_interrupt() const;
  void put_on_wire(sim::LinkFrame& frame, Picoseconds start) final;
  void mailbox_changed() final;
  void mad_written(const MadDescriptor& descriptor) final;
  void dispatch(const MadDescriptor& descriptor);
  void forget_host();
  link::Port& end_port_of(PortNumber number);

  regs::node::Storage registers_;
  std::array<std::uint32_t, regs::node::LinkEvents::kCount> link_events_{};
  regs::node::IdentityEvents identity_events_;
  std::array<std::uint8_t, regs::node::Description::kPlace.size> description_{};
  decltype(description_) strapped_description_{};
  MadDelayLine outgoing_;
  std::unique_ptr<HostInterface> host_interface_;
  std::vector<std::unique_ptr<Peripheral>> peripherals_;
};

}  // namespace verbena::chip
