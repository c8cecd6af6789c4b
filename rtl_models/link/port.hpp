#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "verbena/firmware/regs/port.hpp"
#include "verbena/rtl_models/blocks/block_factory.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_model.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_model.hpp"
#include "verbena/rtl_models/link/block_slot.hpp"
#include "verbena/rtl_models/link/drop_reason.hpp"
#include "verbena/rtl_models/link/noise.hpp"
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
  virtual void packet_refused(Port& port, sim::Packet& packet, DropReason reason) = 0;
  // The link came up or went down.
  virtual void link_changed(Port& port) = 0;
  // The packet is about to be dropped for its P_Key.
  virtual void bad_pkey(Port& port, const sim::Packet& packet) = 0;
  virtual void port_activated(Port& /*port*/) {}
  virtual void load_heard(Port& /*port*/, const wire::LoadMessage& /*message*/) {}
  // For packet_leaving(), from step 0, when the packet's first cache line is there.
  virtual void prefetch_leaving(sim::PrefetchStep /*step*/, const sim::Packet& /*packet*/) const {}

 protected:
  ~PortOwner() = default;
};

// The physical and link layers of one port, on either chip: training, credits, output queues and
// VL arbitration.
class alignas(64) Port {
 public:
  Port(sim::Context& context, PortOwner& owner, PortNumber number, const PortStraps& straps,
       blocks::BufferSizes buffer, blocks::BlockFactory& factory);

  // A frame whose first byte arrives at `head`.
  void receive(const sim::LinkFrame& frame, Picoseconds head);
  // Queues a packet that came from `input`, or refuses it. Its VL is chosen here, unless it is 15.
  void send(sim::Packet& packet, PortNumber input);
  // It goes between packets, like flow control.
  void send_load(const wire::LoadMessage& message);
  // Frees the room that a packet took, once its last copy has gone.
  static void release(const sim::BufferHold& hold, sim::PacketPool& pool);
  // A power cycle. The link drops; what is in the input buffer drains as ever.
  void reset(blocks::BlockFactory& factory);

  // For the frames that arrive here. It outlasts resets and cables.
  void set_noise(const Noise& noise, std::uint64_t seed);
  Noise noise() const { return noise_ ? noise_->noise() : Noise{}; }

  // The counters of performance management.
  std::uint64_t counter(PortCounter which) const;
  void set_counter(PortCounter which, std::uint64_t value);
  // For those that no register of their own feeds.
  void count(PortCounter which, std::uint64_t events = 1);

  PortNumber number() const { return number_; }
  PortState state() const { return registers_.link_control.state; }
  bool link_up() const { return registers_.phy_status.state == PhysicalState::kLinkUp; }
  Picoseconds time_on_wire(std::uint32_t bytes) const {
    return {static_cast<std::int64_t>(std::uint64_t{bytes} * byte_time_ >> kByteTimeFraction)};
  }
  // What waits on all data VLs.
  Blocks queued_blocks() const;
  // How long that, and what is on the wire, would take with credits to spare.
  Picoseconds backlog() const;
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
  PKey pkey_at(unsigned index) const {
    if (index == 0) {
      return first_pkey_;
    }
    return index < pkeys_.size() ? pkeys_[index] : PKey{};
  }
  // The first entry of the partition table that admits a packet with this key.
  std::optional<unsigned> find_pkey(PKey key) const;
  // Counts and reports a packet that an end port drops because find_pkey() found nothing.
  void pkey_violated(const sim::Packet& packet);
  // For a switch's input. False for a packet to be dropped, which it has counted and reported.
  bool admits(const sim::Packet& packet) { return !policy_.enforce_inbound || screen(packet); }

  regs::port::Storage& registers() { return registers_; }
  const regs::port::Storage& registers() const { return registers_; }

  // For what only asks about the port, and for send().
  void prefetch_state() const { sim::prefetch(this); }
  void prefetch_for_send(sim::PrefetchStep step, unsigned input) const {
    if (step == 0) {
      return prefetch_all();
    }
    if (step == 1 && !sending_ && peer_ != nullptr) {
      peer_->prefetch_for_arrival();
    }
    if (lane_count_ == 1) {
      first_lane_.prefetch_for_push(step - 1, input);
    }
  }

  // For reports. By VL, up to the highest that was used.
  std::span<const OutputLane> lanes() const {
    return {lane_count_ > 1 ? many_lanes_.data() : &first_lane_, lane_count_};
  }
  // Each rate that the link has trained to in turn, and the bytes that the port had sent by then.
  struct Training {
    LinkRate rate;
    std::uint64_t bytes_sent_before;
  };
  std::span<const Training> trainings() const { return trainings_; }
  LinkRate fastest_rate() const;
  // From LRH to VCRC. A reset does not clear it.
  std::uint64_t bytes_sent() const {
    return registers_.xmit_words.value * 4 + registers_.xmit_packets.value * wire::kVcrcBytes;
  }
  std::uint64_t marked_packets() const { return registers_.xmit_marked.value; }
  Blocks buffer_capacity(Vl vl) const { return credits_->capacity(vl); }
  Blocks credits(Vl vl) const { return credits_->credits(vl); }

  // The handlers of the register block, in port_registers.cpp.
  void write(regs::port::PhyCommand command);
  void written(const regs::port::PhyControl& /*offer*/) { start_polling(); }
  void written(regs::port::LinkControl& control);
  regs::port::Policy read(regs::port::Policy /*tag*/) const { return policy_; }
  void write(regs::port::Policy policy);
  regs::port::Counter read(regs::port::Counter, unsigned index) const;
  void write(regs::port::CounterClear command);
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

  // VL15 has no flow control, so its bit of `updates_due_` stands for load messages.
  static constexpr blocks::VlMask kLoadDue = 1U << raw(kManagementVl);

  struct Poll {
    sim::LinkOffer offer;
    bool is_reply;
    std::uint16_t attempt;
  };

  // What the head-of-queue timer saw when it last looked.
  struct HeadWatch {
    struct Lane {
      std::uint64_t bytes_sent = 0;
      Picoseconds stalled_until;
      bool waiting = false;
      std::uint8_t expired_in_a_row = 0;
    };

    std::array<Lane, kMaxDataVls> lanes;
    std::uint32_t generation = 0;  // a timer of an earlier one is void
  };

  unsigned path_mask() const { return (1U << registers_.address.lmc) - 1; }
  blocks::VlMask operational_vls() const {
    return static_cast<blocks::VlMask>((1U << count_of(registers_.link_control.vls)) - 1);
  }
  OutputLane& lane_of(Vl vl) { return lane_count_ > 1 ? many_lanes_[raw(vl)] : first_lane_; }
  void add_lanes_up_to(Vl vl);
  void prefetch_all() const { sim::prefetch_lines<kBusyLines>(this); }
  void prefetch_for_arrival() const {
    sim::prefetch(this);
    sim::prefetch(&wire_free_at_);
    sim::prefetch(&registers_.rcv_packets);
  }
  void prefetch_for_next(sim::PrefetchStep step) const;
  void prefetch_for_limit(sim::PrefetchStep step, wire::FlowControl update) const;
  bool calls_peer() const { return peer_ != nullptr && !peer_->noisy_; }
  void receive_packet(sim::Packet& packet, Picoseconds head);
  void receive_update(Vl vl, std::uint16_t fctbs, std::uint16_t fccl, Picoseconds head);
  bool can_spare_credit_until(Vl vl, Picoseconds time) const;
  void limit_arrived(wire::FlowControl update);
  void request_update(blocks::VlMask vls);
  void transmit();
  void send_updates();
  sim::Packet* arbitrate();
  void start_packet(sim::Packet& packet);
  void packet_sent();
  bool may_send(sim::Packet& packet, Vl vl);
  void discard_queued_data();
  void end_wait(Picoseconds time);

  // port_counters.cpp
  std::uint64_t running_total(PortCounter which) const;
  void refuse(sim::Packet& packet, PortCounter reason);

  // port_errors.cpp
  bool lost_to_noise(const sim::LinkFrame& frame);
  void ask_for_repeat();
  void schedule_repeat();
  void repeat_flow_control();

  // port_lifetime.cpp
  void restart_head_watch();
  void watch_heads();
  void check_heads(std::uint32_t generation);
  void expire_head(Vl vl);

  // port_load.cpp
  void send_load_messages();
  void load_arrived(wire::LoadMessage message);

  // port_partitions.cpp
  bool screen(const sim::Packet& packet);

  // port_training.cpp
  void start_polling();
  void poll();
  void send_offer(sim::LinkFrame::Kind kind);
  void poll_arrived(Poll poll);
  void lose_link(PhysicalState next);

  // What each packet touches fills the first cache lines, which the blank lines mark.
  static constexpr std::size_t kBusyLines = 5;

  BlockSlot<blocks::CreditControl, blocks::CreditControlModel> credits_;
  std::uint32_t byte_time_ = 0;
  regs::port::Policy policy_;
  blocks::VlMask queued_ = 0;
  blocks::VlMask updates_due_ = 0;
  PortNumber number_;
  bool sending_ = false;
  bool noisy_ = false;
  bool has_management_ = false;  // its queue is not empty

  sim::Context& context_;
  PortOwner& owner_;
  Port* peer_ = nullptr;  // if it takes direct calls
  Picoseconds wire_free_at_;
  std::uint32_t wire_picoseconds_ = 0;  // to the peer
  std::uint32_t limits_under_way_ = 0;
  sim::BufferHold leaving_;  // of the packet on the wire

  BlockSlot<blocks::VlArbiter, blocks::VlArbiterModel> arbiter_;

  OutputLane first_lane_;  // while it is the only one
  Picoseconds waiting_since_ = kNever;
  blocks::VlMask stalled_ = 0;
  PKey first_pkey_{};
  std::uint8_t lane_count_ = 0;
  bool watch_wanted_ = false;  // heads have a lifetime, and its timer is not running
  regs::port::Storage registers_;

  std::vector<OutputLane> many_lanes_;
  sim::PacketQueue management_queue_;
  std::unique_ptr<NoiseSource> noise_;
  std::uint16_t training_attempt_ = 0;
  bool repeat_scheduled_ = false;
  LinkRate best_rate_;
  std::vector<Training> trainings_;
  Picoseconds waited_;
  std::vector<PKey> pkeys_;
  std::vector<wire::LoadMessage> load_messages_;
  // These two are made on first use. A counter is its running total plus its offset, modulo 2^64.
  std::unique_ptr<std::array<std::uint64_t, kPortCounters>> counter_offsets_;
  std::unique_ptr<HeadWatch> head_watch_;
};

}  // namespace verbena::link
