#pragma once

#include <memory>
#include <utility>

#include "verbena/rtl_models/transport/requester.hpp"
#include "verbena/rtl_models/transport/responder.hpp"
#include "verbena/rtl_models/transport/scheduler.hpp"

namespace verbena::chip {

// What a queue pair is made with, beside its type.
struct QpOptions {
  // A long message asks for an ACK this often, so that the retry timer sees progress.
  static constexpr std::uint32_t kAckInterval = 32;

  TrafficTag tag = kNoTag;                    // the label of its packets
  std::uint32_t ack_interval = kAckInterval;  // in packets, within a message
  bool coalesces_acks = true;
  bool moves_bytes = true;      // or else its payloads are zeros that are never fetched
  bool reports_writes = false;  // each write uses up a receive, as if it had an immediate
};

// One queue pair's state machine, around its requester and its responder. Programs' QPs and light
// contexts are both made of these.
//
// Events cannot be cancelled, so the object is never freed while the NIC lives. It is closed and
// used again, and each event only makes it look at what is due.
class QueuePair {
 public:
  // What the scheduler keeps for each QP.
  struct Turn {
    bool waiting = false;  // for its turn, or for its packet to leave
    Sl sl{};
    wire::sa::Rate static_rate{};  // of its latest packet
    Picoseconds data_at;           // when that packet's payload could first cross the host's bus
  };

  explicit QueuePair(Scheduler& scheduler) : scheduler_(scheduler) {}
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  void open(Qpn number, QpType type, QueuePairHost& host, const QpOptions& options = {});
  void close();
  void modify(const QpContext& context);
  // For a light context, which has no set-up: changes what a message or a packet brings with it.
  void set_path(const AddressVector& path, std::uint8_t pkey_index) {
    context_.path = path;
    context_.pkey_index = pkey_index;
  }
  void set_mtu(Mtu mtu) { context_.mtu = mtu; }
  // The NIC was reset.
  void break_down();

  // From here on, these call the host, so they are for events only.
  void doorbell_arrived();
  sim::Packet* next_packet();
  // False only if next_packet() would do nothing.
  bool wants_turn() const { return requester_.may_have_packet() || responder_ || owes_drained_; }
  // What next_packet() gave is on the wire, or was refused, and ends at `end`.
  void packet_left(Picoseconds end);
  void acknowledgement_left();
  // False if the packet is dropped.
  bool receive(const sim::Packet& packet, link::Port& port);

  // For its two halves.
  sim::Packet& new_packet(wire::Operation operation, std::uint32_t psn, const AddressVector& to);
  // The congestion marks that the next response must echo.
  std::uint8_t take_response_marks() { return std::exchange(response_marks_, 0); }
  // Asks for a turn at that time.
  void wake_at(Picoseconds time);
  void enter_error();
  void send_failed();

  Qpn number() const { return number_; }
  QpType type() const { return type_; }
  const QpOptions& options() const { return options_; }
  const QpContext& context() const { return context_; }
  std::uint32_t mtu() const { return bytes_of(context_.mtu); }
  QueuePairHost& host() const { return *host_; }
  Scheduler& scheduler() const { return scheduler_; }
  link::Port& port() const { return scheduler_.port(context_.port); }
  sim::Calendar& calendar() const { return scheduler_.context().calendar; }
  Requester& requester() { return requester_; }
  // It is made for the first request, or to flush receives. Most light requesters never need one.
  Responder& responder();

  Turn turn;

 private:
  friend struct NicPrefetcher;

  void attend_soon();
  void attend();
  void wake();
  bool admits(const sim::Packet& packet, link::Port& port) const;
  wire::Service service() const;

  Scheduler& scheduler_;
  QueuePairHost* host_ = nullptr;
  Qpn number_{};
  QpType type_ = QpType::kRc;
  QpOptions options_;
  QpContext context_;
  // Events that the host has yet to hear of.
  bool owes_established_ = false;
  bool owes_last_work_ = false;
  bool owes_drained_ = false;
  bool owes_fatal_ = false;
  bool responder_first_ = false;
  std::uint8_t response_marks_ = 0;  // BECN, if the next response owes one
  std::uint32_t first_receive_psn_ = 0;
  Picoseconds wakes_at_;
  std::unique_ptr<Responder> responder_;
  Requester requester_{*this};
};

}  // namespace verbena::chip
