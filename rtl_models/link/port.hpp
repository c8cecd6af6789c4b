#pragma once

#include <cstdint>
#include <optional>

#include "verbena/rtl_models/blocks/block_factory.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_model.hpp"
#include "verbena/rtl_models/link/counters.hpp"
#include "verbena/rtl_models/link/egress.hpp"
#include "verbena/rtl_models/link/ingress.hpp"
#include "verbena/rtl_models/link/lane_counters.hpp"
#include "verbena/rtl_models/link/partition_table.hpp"
#include "verbena/rtl_models/link/phy.hpp"
#include "verbena/rtl_models/sim/context.hpp"

namespace verbena::link {

// What one port is built with.
struct PortStraps {
  Guid guid{};
  LinkRate best_rate;
  VlCount vls = VlCount::k8;
  Lid boot_lid = kNoLid;
  std::uint8_t boot_lmc = 0;
  double link_overhead = 0;  // the share of the link's time that carries no frame
};

// What all the inputs of a chip are built with.
struct InputStraps {
  blocks::BufferSizes buffer;
  Picoseconds phy_latency;
  // For a switch: from a packet's head coming in to its routing, the PHY included. Without it the
  // chip takes a packet when its tail has come.
  std::optional<Picoseconds> cut_through_latency;
};

// The chip around a port.
class PortOwner {
 public:
  virtual void put_on_wire(sim::LinkFrame& frame, Picoseconds start) = 0;
  // The packet has passed the port's checks and has its room in the input buffer.
  virtual void packet_arrived(Port& port, sim::Packet& packet) = 0;
  // The packet is about to go on the wire.
  virtual void packet_leaving(Port& port, sim::Packet& packet, Picoseconds start,
                              Picoseconds end) = 0;
  // That packet ends within this cycle. Only after Egress::tell_when_wire_frees().
  virtual void wire_freeing(Port& port) = 0;
  // The egress, or else the ingress, has discarded the packet. The owner must end its life.
  virtual void packet_not_sent(Port& port, sim::Packet& packet, DropReason reason) = 0;
  virtual void packet_not_received(Port& port, sim::Packet& packet, DropReason reason) = 0;
  // The link came up or went down.
  virtual void link_changed(Port& port) = 0;
  // The packet is about to be dropped for its P_Key.
  virtual void bad_pkey(Port& port, const sim::Packet& packet) = 0;
  virtual void port_activated(Port& /*port*/) {}
  virtual void load_heard(Port& /*port*/, const wire::LoadMessage& /*message*/) {}

 protected:
  ~PortOwner() = default;
};

// One port of either chip: a PHY, an ingress, an egress and counters, around the registers and the
// credit block that they share. Its parts and its events point to it, so it must never move.
class alignas(64) Port {
 public:
  using CreditBlock = BlockSlot<blocks::CreditControl, blocks::CreditControlModel>;

  Port(sim::Context& context, PortOwner& owner, PortNumber number, const PortStraps& straps,
       const InputStraps& input, blocks::BlockFactory& factory);

  Phy& phy() { return phy_; }
  const Phy& phy() const { return phy_; }
  Ingress& ingress() { return ingress_; }
  Egress& egress() { return egress_; }
  const Egress& egress() const { return egress_; }
  Counters& counters() { return counters_; }
  const Counters& counters() const { return counters_; }
  LaneCounters& lane_counters() { return lane_counters_; }

  // A power cycle. The link drops; what is in the input buffer drains as ever.
  void reset(blocks::BlockFactory& factory);
  // The port's register block. Both return false if nothing answers.
  bool read_registers(std::uint32_t offset, wire::Bytes data) const;
  bool write_registers(std::uint32_t offset, wire::ConstBytes data);
  regs::port::Storage& registers() { return registers_; }
  const regs::port::Storage& registers() const { return registers_; }

  PortNumber number() const { return number_; }
  PortState state() const { return registers_.link_control.state; }
  bool link_up() const { return registers_.phy_status.state == PhysicalState::kLinkUp; }
  Picoseconds time_on_wire(std::uint32_t bytes) const { return phy_.time_on_wire(bytes); }
  Blocks credits(Vl vl) const {
    return credit_block_([vl](auto& block) { return block.credits(vl); });
  }
  Blocks buffer_capacity(Vl vl) const { return credit_block_->capacity(vl); }

  // An end port's addresses.
  bool has_lid(Lid lid) const {
    return raw(lid) >> registers_.address.lmc ==
           raw(registers_.address.lid) >> registers_.address.lmc;
  }
  Lid lid_with(std::uint8_t path_bits) const {
    return static_cast<Lid>(raw(registers_.address.lid) | (path_bits & path_mask()));
  }
  std::uint8_t path_bits_of(Lid lid) const {
    return static_cast<std::uint8_t>(has_lid(lid) ? raw(lid) & path_mask() : 0);
  }
  PKey pkey_at(unsigned index) const { return partitions_.at(index); }
  std::optional<unsigned> find_pkey(PKey key) const { return partitions_.find(key); }
  // Counts and reports a packet that an end port drops for its P_Key.
  void pkey_violated(const sim::Packet& packet);

  // For the port's parts.
  sim::Calendar& calendar() const { return context_.calendar; }
  sim::PacketPool& packets() const { return context_.packets; }
  PortOwner& owner() const { return owner_; }
  const CreditBlock& credit_block() const { return credit_block_; }
  const regs::port::Policy& policy() const { return policy_; }
  const PartitionTable& partitions() const { return partitions_; }

 private:
  friend struct Prefetcher;

  class RegisterHandlers;

  unsigned path_mask() const { return (1U << registers_.address.lmc) - 1; }

  // What each packet touches lies together, from the end of the PHY to the start of the egress.
  Phy phy_;
  sim::Context& context_;
  PortOwner& owner_;
  regs::port::Policy policy_;
  PortNumber number_;
  CreditBlock credit_block_;
  Ingress ingress_;
  Counters counters_;
  regs::port::Storage registers_;
  Egress egress_;
  PartitionTable partitions_;
  LaneCounters lane_counters_;
};

}  // namespace verbena::link
