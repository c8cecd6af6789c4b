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

// The receive queue's half of a QP: it executes the other end's requests and, for RC, answers them
// in order.
class Responder {
 public:
  explicit Responder(QueuePair& qp);
  ~Responder();

  void reset();
  void start(std::uint32_t psn) { sequence_ = {.expected = wrap_psn(psn)}; }
  // False if the request is dropped.
  bool receive(const sim::Packet& request);
  // The next response to a read. All others go straight to the port.
  sim::Packet* next_packet();
  // What next_packet() gave is no longer in the NIC, so what follows cannot overtake it.
  void packet_left();
  void acknowledgement_left();
  void flush();

  // True if nothing but expected_psn() need be kept to go on later.
  bool is_between_messages() const;
  std::uint32_t expected_psn() const { return sequence_.expected_on_wire(); }
  bool has_waiting_ack() const { return acks_waiting_ > 0; }

 private:
  class EarlyRequests;

  enum class Message : std::uint8_t { kNone, kSend, kWrite };

  struct Response {
    enum class Kind : std::uint8_t { kAcknowledge, kAtomic, kRead };

    Kind kind = Kind::kAcknowledge;
    wire::Syndrome syndrome = wire::Syndrome::kAck;
    bool repeated = false;
    bool may_reorder = false;
    std::uint32_t psn = 0;
    std::uint32_t msn = 0;
    std::uint32_t offset = 0;  // within `range`
    Segment range;
    std::uint64_t original = 0;
    Picoseconds executed_at;  // of a read
  };

  struct AtomicResult {
    std::uint32_t psn = 0;
    std::uint64_t original = 0;
  };

  // responder.cpp. A request's outcome is the syndrome that RC would answer with.
  bool receive_reliable(const sim::Packet& request);
  bool receive_early(const sim::Packet& request);
  bool execute_in_turn(const sim::Packet& request);
  std::uint32_t psns_of(const sim::Packet& request) const;
  bool receive_unreliable(const sim::Packet& request);
  bool receive_datagram(const sim::Packet& request);
  bool is_well_formed(const sim::Packet& request) const;
  wire::Syndrome execute(const sim::Packet& request);
  wire::Syndrome execute_send(const sim::Packet& request);
  wire::Syndrome execute_write(const sim::Packet& request);
  wire::Syndrome execute_read(const sim::Packet& request);
  Response response_to_read(const sim::Packet& request) const;
  wire::Syndrome execute_atomic(const sim::Packet& request);
  wire::Syndrome execute_atomic_write(const sim::Packet& request);
  Response response_to_atomic_write(const sim::Packet& request) const;
  wire::Syndrome check(const Segment& range, Access access) const;
  bool claim_receive();
  WorkStatus place(wire::ConstBytes data);
  void complete_receive(const sim::Packet& request, WorkStatus status);

  // responder_replies.cpp
  void repeat(const sim::Packet& request);
  void repeat_fetch(const sim::Packet& request);
  void discard_responses_from(std::uint32_t psn);
  bool is_ack_due(const sim::Packet& request);
  void send_selective_nak(PayloadWindow::Payload ranges, std::uint32_t bytes);
  void acknowledge(std::uint32_t psn, wire::Syndrome syndrome);
  void respond(Response response);
  void send_acknowledgements();
  void send_acknowledgement(const Response& response);
  bool coalesce(const Response& response);
  bool has_room_for_fetch();

  QueuePair& qp_;
  Sequence sequence_;
  Message message_ = Message::kNone;
  std::uint32_t received_ = 0;  // bytes of this message
  Segment target_;              // of a write
  std::optional<ReceiveWork> receive_;
  Ring<Response> responses_;  // a read, and all that waits behind it
  PayloadWindow window_;
  Ring<AtomicResult> atomics_;
  std::unique_ptr<EarlyRequests> early_;
  Picoseconds ack_due_at_;           // within a message
  sim::Packet* last_ack_ = nullptr;  // if it still waits at the port, and nothing has followed it
  unsigned acks_waiting_ = 0;        // of those that could be coalesced
  std::uint8_t reads_in_order_ = 0;  // the next so many are answered on the fixed route
  bool read_leaving_ = false;
  bool doomed_ = false;          // a fatal NAK waits for its turn
  bool receive_failed_ = false;  // so a completion tells the host, and no event is needed
};

}  // namespace verbena::chip
