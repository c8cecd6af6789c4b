#pragma once

#include <memory>
#include <optional>

#include "verbena/rtl_models/sim/packet.hpp"
#include "verbena/rtl_models/transport/payload_window.hpp"
#include "verbena/rtl_models/transport/queue_pairs.hpp"
#include "verbena/rtl_models/transport/ring.hpp"
#include "verbena/rtl_models/transport/sequence.hpp"

namespace verbena::chip {

class QueuePair;

// The send queue's half of a QP: it cuts work into packets and, for RC, sends them
// again until they are acknowledged.
class Requester {
 public:
  explicit Requester(QueuePair& qp);
  ~Requester();

  void start(std::uint32_t psn);
  void reset();
  // The host has work.
  void ring() { may_fetch_ = true; }
  // The host knows that it has no more.
  void host_is_empty() { may_fetch_ = false; }
  bool may_have_packet() const {
    return may_fetch_ || cursor_ < work_.size() || (recovery_ && has_repairs());
  }
  bool idle() const { return work_.empty(); }
  // The first PSN that no work has been given.
  std::uint32_t unused_psn() const { return wrap_psn(unused_); }

  sim::Packet* next_packet();
  void packet_left(Picoseconds end);
  // False if the response is of no use.
  bool receive(const sim::Packet& response);
  void flush();

 private:
  friend struct NicPrefetcher;

  class SelectiveRecovery;

  // What the responder has shown of itself.
  enum class Peer : std::uint8_t { kUnknown, kGoesBack, kSelective };

  struct Request {
    Psn first = 0;
    Psn end = 0;
    SendWork work;

    bool is_read() const { return work.opcode == WorkOpcode::kRead; }
    // Reads and atomics end with a response of their own, which no ACK can replace.
    bool fetches() const { return has_own_response(work.opcode); }
  };

  // requester.cpp
  bool fetch();
  WorkStatus defect_of(const SendWork& work) const;
  bool must_wait(const Request& request) const;
  sim::Packet* cut_packet(const Request& request, Psn psn);
  bool asks_for_ack(const Request& request, Psn psn);
  sim::Packet& ask(const Request& request, PsnRange range);
  void sent(sim::Packet& packet, const Request& request);
  void run_local();
  void fail(WorkStatus status);

  // requester_recovery.cpp
  SelectiveRecovery& recovery();
  bool has_repairs() const;
  bool take_early(const sim::Packet& response, Psn psn);
  void take_selective_nak(const sim::Packet& nak, Psn psn);
  bool take_response(const sim::Packet& response, Psn psn);
  void take_nak(wire::Syndrome syndrome);
  bool acknowledge(Psn end);
  void advance(Psn end);
  void retry();
  void go_back();
  Picoseconds ack_timeout() const;
  void restart_timer();
  void set_deadline(Picoseconds time);
  void check_timer();

  QueuePair& qp_;
  Ring<Request> work_;      // fetched, and not complete
  std::size_t cursor_ = 0;  // the request that holds next_
  Psn unacknowledged_ = 0;
  Psn next_ = 0;
  Psn unsent_ = 0;
  Psn unused_ = 0;
  Psn awaited_ = 0;  // follows the latest packet that asked for a response
  PayloadWindow window_;
  std::optional<std::uint64_t> issuing_;  // the id of a request whose last packet is on its way out
  // The deadline moves with each ACK. One event chases it.
  Picoseconds deadline_ = kNever;
  Picoseconds check_at_ = kNever;
  Picoseconds asks_at_;  // a packet from then on asks for an ACK, wherever in its message it is
  std::unique_ptr<SelectiveRecovery> recovery_;
  std::uint8_t fetches_out_ = 0;  // before the cursor
  std::uint8_t retries_ = 0;
  std::uint8_t rnr_retries_ = 0;
  Peer peer_ = Peer::kUnknown;
  bool may_fetch_ = false;
  bool waiting_for_receiver_ = false;
  bool gone_back_ = false;  // and nothing has been acknowledged since
};

}  // namespace verbena::chip
