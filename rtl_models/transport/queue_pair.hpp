#pragma once

#include <memory>

#include "verbena/rtl_models/transport/requester.hpp"
#include "verbena/rtl_models/transport/responder.hpp"
#include "verbena/rtl_models/nic/infiniband/send_scheduler.hpp"

namespace verbena::chip {

// One queue pair's state machine, around its requester and its responder.
//
// Events cannot be cancelled, so the object is never freed while the NIC lives. It is closed and
// used again, and each event only makes it look at what is due.
class QueuePair {
 public:
  // The scheduler's.
  struct Turn {
    bool waiting = false;
    Sl sl{};
    Picoseconds last_end;             // of its latest packet on the wire
    Scheduler::Lane* lane = nullptr;  // of that packet
  };

  explicit QueuePair(Scheduler& scheduler) : scheduler_(scheduler) {}
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  // With a tag, it is a flow's: it only sends, and its packets have no payload bytes.
  void open(Qpn number, QpType type, QueuePairHost& host, TrafficTag tag = kNoTag);
  void close();
  void modify(const QpContext& context);
  // The NIC was reset.
  void break_down();

  // From here on, these call the host, so they are for events only.
  void doorbell_arrived();
  sim::Packet* next_packet();
  void packet_left();
  // False if the packet is dropped.
  bool receive(const sim::Packet& packet, link::Port& port);

  void prefetch_context() const {
    // A flow's connection keeps its receiving end just before.
    sim::prefetch(reinterpret_cast<const char*>(this) - sizeof(Sequence));
    sim::prefetch(turn, context_);
  }
  void prefetch_for_request(sim::PrefetchStep step) const {
    if (step == 1) {
      requester_.prefetch_next();
    }
    prefetch_with_host(step);
  }
  void prefetch_for_response(sim::PrefetchStep step) const {
    if (step == 1) {
      requester_.prefetch_oldest();
      sim::prefetch(&scheduler_);
    }
    if (step <= 1) {
      prefetch_with_host(step);
    }
  }

  // For its two halves.
  sim::Packet& new_packet(wire::Operation operation, std::uint32_t psn, const AddressVector& to);
  void enter_error();
  void send_failed();

  Qpn number() const { return number_; }
  QpType type() const { return type_; }
  TrafficTag tag() const { return tag_; }
  bool is_flow() const { return tag_ != kNoTag; }
  const QpContext& context() const { return context_; }
  std::uint32_t mtu() const { return bytes_of(context_.mtu); }
  QueuePairHost& host() const { return *host_; }
  Scheduler& scheduler() const { return scheduler_; }
  link::Port& port() const { return scheduler_.port(context_.port); }
  sim::Calendar& calendar() const { return scheduler_.context().calendar; }
  Requester& requester() { return requester_; }

  Turn turn;

 private:
  void prefetch_with_host(sim::PrefetchStep step) const {
    if (step == 0) {
      prefetch_context();
      sim::prefetch(requester_, responder_);
    } else if (host_ != nullptr) {
      host_->prefetch(step - 1);
    }
  }
  void attend_soon();
  void attend();
  bool admits(const sim::Packet& packet, link::Port& port) const;
  wire::Service service() const;

  Scheduler& scheduler_;
  QueuePairHost* host_ = nullptr;
  Qpn number_{};
  QpType type_ = QpType::kRc;
  TrafficTag tag_ = kNoTag;
  QpContext context_;
  // Events that the host has yet to hear of.
  bool owes_established_ = false;
  bool owes_last_work_ = false;
  bool owes_drained_ = false;
  bool owes_fatal_ = false;
  bool responder_first_ = false;
  std::uint8_t response_marks_ = 0;  // BECN, if the next response owes one
  Requester requester_{*this};
  std::unique_ptr<Responder> responder_;  // a flow has none
};

}  // namespace verbena::chip
