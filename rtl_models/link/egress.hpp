#pragma once

#include <memory>
#include <span>
#include <vector>

#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_model.hpp"
#include "verbena/rtl_models/link/block_slot.hpp"
#include "verbena/rtl_models/link/output_lane.hpp"
#include "verbena/rtl_models/sim/link_frame.hpp"

namespace verbena::link {

class HeadOfQueueTimer;
class Port;

// What sends a port's packets when a data path in RTL has taken the place of its egress.
class ExternalEgress {
 public:
  // As Egress has them, for measurement.
  virtual std::span<const OutputLane> lanes() = 0;
  virtual Picoseconds time_stalled() const = 0;
  // The period after which a port repeats its flow control has ended.
  virtual void repeat_flow_control() = 0;

 protected:
  ~ExternalEgress() = default;
};

// A port's sending side: the queues of its VLs, VL arbitration, and flow-control packets.
class Egress {
 public:
  using Arbiter = BlockSlot<blocks::VlArbiter, blocks::VlArbiterModel>;

  Egress(Port& port, std::unique_ptr<blocks::VlArbiter> arbiter);
  Egress(Egress&&) noexcept;
  ~Egress();

  // Before power-on. This egress then queues and sends nothing.
  void hand_over_to(ExternalEgress& external) { external_ = &external; }
  bool is_handed_over() const { return external_ != nullptr; }

  // Queues a packet that came from `input`, or refuses it. Its VL is chosen here, unless it is 15.
  void send(sim::Packet& packet, PortNumber input);
  // These go between packets.
  void send_flow_control(blocks::VlMask vls);
  void send_load(const wire::LoadMessage& message);
  // From PortOwner::packet_leaving(): asks for PortOwner::wire_freeing() at that packet's end.
  void tell_when_wire_frees() { tells_owner_ = true; }

  // From the port's other parts.
  void limit_heard(Vl vl, std::uint16_t fccl);
  // True if this VL cannot run out of credits before `time`, so that a new FCCL can be applied
  // without an event.
  bool has_credits_until(Vl vl, Picoseconds time) const;
  void schedule_periodic_flow_control();
  void state_changed();
  void link_lost();
  // The head-of-queue lifetime has changed.
  void restart_head_timer();
  // Starts the next frame, unless one is on the wire.
  void transmit() {
    if (!sending_ && ((queued_ | updates_due_) != 0 || has_management_)) {
      start_next_frame();
    }
  }
  Arbiter& arbiter() { return arbiter_; }
  const Arbiter& arbiter() const { return arbiter_; }

  // What waits on all data VLs.
  Blocks queued_blocks() const;
  // How long that, and what is on the wire, would take with credits to spare.
  Picoseconds backlog() const;
  // For which data has waited while the wire was idle.
  Picoseconds time_stalled() const;
  // By VL, up to the highest that was used.
  std::span<const OutputLane> lanes() const {
    if (lane_count_ == 0 && external_ != nullptr) {
      return external_->lanes();
    }
    return {lane_count_ > 1 ? many_lanes_.data() : &first_lane_, lane_count_};
  }

 private:
  friend struct Prefetcher;

  friend class HeadOfQueueTimer;

  // VL15 has no flow control, so its bit of `updates_due_` stands for load messages.
  static constexpr blocks::VlMask kLoadDue = 1U << raw(kManagementVl);

  OutputLane& lane_of(Vl vl) { return lane_count_ > 1 ? many_lanes_[raw(vl)] : first_lane_; }
  void add_lanes_up_to(Vl vl);
  bool passes_checks(sim::Packet& packet, Vl vl);
  // Counts the packet as discarded, and hands it to the owner.
  void refuse(sim::Packet& packet, PortCounter detail);
  void start_next_frame();
  void send_link_packets();
  void send_load_messages();
  void send_periodic_flow_control();
  sim::Packet* arbitrate();
  std::optional<Vl> ask_arbiter_in_rtl(blocks::VlMask ready);
  void wait_for_blocks();
  sim::Packet& dequeue(Vl vl);
  void start_packet(sim::Packet& packet);
  void packet_sent();
  void start_head_timer();
  void discard_queued_data();
  void end_stall(Picoseconds time);

  // What each packet touches comes first.
  Port& port_;
  Picoseconds wire_free_at_;
  blocks::VlMask queued_ = 0;
  blocks::VlMask updates_due_ = 0;
  blocks::VlMask discarding_ = 0;  // VLs in the VLStalled state
  std::uint8_t lane_count_ = 0;
  bool sending_ = false;
  bool tells_owner_ = false;
  bool has_management_ = false;     // that queue is not empty
  bool head_timer_wanted_ = false;  // heads have a lifetime, and its timer is not running
  bool periodic_update_scheduled_ = false;
  sim::BufferHold leaving_;  // of the packet on the wire
  Picoseconds stalled_since_ = kNever;
  OutputLane first_lane_;  // while it is the only one
  Arbiter arbiter_;

  std::vector<OutputLane> many_lanes_;
  sim::PacketQueue management_queue_;
  std::vector<wire::LoadMessage> load_messages_;
  Picoseconds time_stalled_;                      // before `stalled_since_`
  std::unique_ptr<HeadOfQueueTimer> head_timer_;  // made on first use
  Picoseconds queued_since_;                      // kept only for an arbiter in RTL
  ExternalEgress* external_ = nullptr;
};

}  // namespace verbena::link
