#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "verbena/firmware/regs/port.hpp"
#include "verbena/rtl_models/blocks/block_factory.hpp"
#include "verbena/rtl_models/link/output_lane.hpp"
#include "verbena/rtl_models/sim/context.hpp"
#include "verbena/rtl_models/sim/link_frame.hpp"

namespace verbena::link {

// What a port is built with.
struct PortStraps {
  Guid guid{};
  LinkRate best_rate;
  VlCount vls = VlCount::k8;
  Lid boot_lid = kNoLid;
  std::uint8_t boot_lmc = 0;
};

// The chip around a port.
class PortOwner {
 public:
  virtual void put_on_wire(sim::LinkFrame& frame, Picoseconds start) = 0;
  // The packet has its place in the input buffer, and its first byte comes at `head`.
  virtual void packet_arriving(sim::Packet& packet, Picoseconds head) = 0;
  // The packet is about to go on the wire.
  virtual void packet_leaving(Port& port, sim::Packet& packet, Picoseconds start,
                              Picoseconds end) = 0;
  // The port will not pass the packet on. The owner must end its life.
  virtual void packet_refused(Port& port, sim::Packet& packet) = 0;
  // The link came up or went down.
  virtual void link_changed(Port& port) = 0;
  virtual void port_activated(Port& /*port*/) {}

 protected:
  ~PortOwner() = default;
};

// The physical and link layers of one port, on either chip: training, credits, output queues and
// VL arbitration.
class Port {
 public:
  Port(sim::Context& context, PortOwner& owner, PortNumber number, const PortStraps& straps,
       blocks::BufferSizes buffer, blocks::BlockFactory& factory);

  // A frame whose first byte arrives at `head`.
  void receive(const sim::LinkFrame& frame, Picoseconds head);
  // Queues a packet that came from `input`, or refuses it. Its VL is chosen here, unless it is 15.
  void send(sim::Packet& packet, PortNumber input);
  // Frees the room that a packet took, once its last copy has gone.
  static void release(const sim::BufferHold& hold, sim::PacketPool& pool);

  PortNumber number() const { return number_; }
  PortState state() const { return registers_.link_control.state; }
  bool link_up() const { return registers_.phy_status.state == PhysicalState::kLinkUp; }
  Picoseconds time_on_wire(std::uint32_t bytes) const {
    return {static_cast<std::int64_t>(bytes * byte_time_ >> kByteTimeFraction)};
  }
  bool is_faster_than(const Port& other) const { return byte_time_ < other.byte_time_; }
  // For an end port.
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
  PKey pkey_at(unsigned index) const { return index < pkeys_.size() ? pkeys_[index] : PKey{}; }
  // The first entry of the partition table that admits a packet with this key.
  std::optional<unsigned> find_pkey(PKey key) const;

  regs::port::Storage& registers() { return registers_; }
  const regs::port::Storage& registers() const { return registers_; }

  // For reports.
  std::span<const OutputLane> lanes() const { return lanes_; }
  Blocks buffer_capacity(Vl vl) const { return credits_->capacity(vl); }
  Blocks credits(Vl vl) const { return credits_->credits(vl); }

  // The handlers of the register block, in port_registers.cpp.
  void write(regs::port::PhyCommand command);
  void written(regs::port::LinkControl& control);
  regs::port::HighLimit read(regs::port::HighLimit) const;
  void write(regs::port::HighLimit limit);
  regs::port::Arbitration read(regs::port::Arbitration, unsigned index) const;
  void write(regs::port::Arbitration entry, unsigned index);
  regs::port::Sl2Vl read(regs::port::Sl2Vl, unsigned index) const;
  void write(regs::port::Sl2Vl map, unsigned index);
  void write(regs::port::Sl2VlAll map, unsigned half);
  regs::port::Pkey read(regs::port::Pkey, unsigned index) const;
  void write(regs::port::Pkey entry, unsigned index);
  regs::port::XmitWait read(regs::port::XmitWait) const;

 private:
  // Byte times are fixed-point, as those of FDR and of 12x links are no whole picoseconds.
  static constexpr unsigned kByteTimeFraction = 16;

  struct Poll {
    sim::LinkOffer offer;
    bool is_reply;
    std::uint16_t attempt;
  };

  unsigned path_mask() const { return (1U << registers_.address.lmc) - 1; }
  void receive_packet(sim::Packet& packet, Picoseconds head);
  void limit_arrived(wire::FlowControl update);
  void request_update(blocks::VlMask vls);
  void transmit();
  void send_updates();
  sim::Packet* arbitrate();
  void start_packet(sim::Packet& packet);
  void packet_sent();
  void refuse(sim::Packet& packet, std::uint64_t& counter);
  void discard_queued_data();
  void end_wait(Picoseconds time);

  // port_training.cpp
  void start_polling();
  void poll();
  void send_offer(sim::LinkFrame::Kind kind);
  void poll_arrived(Poll poll);
  void lose_link(PhysicalState next);

  sim::Context& context_;
  PortOwner& owner_;
  std::unique_ptr<blocks::CreditControl> credits_;
  std::unique_ptr<blocks::VlArbiter> arbiter_;
  std::vector<OutputLane> lanes_;  // by VL, up to the highest that was used
  std::uint64_t byte_time_ = 0;
  Picoseconds wire_free_at_;
  Picoseconds waiting_since_ = kNever;
  sim::BufferHold leaving_;  // of the packet on the wire
  sim::PacketQueue management_queue_;
  blocks::VlMask queued_ = 0;
  blocks::VlMask updates_due_ = 0;
  PortNumber number_;
  bool sending_ = false;
  std::uint16_t training_attempt_ = 0;
  LinkRate best_rate_;
  regs::port::Storage registers_;
  Picoseconds waited_;
  std::vector<PKey> pkeys_;
};

}  // namespace verbena::link
