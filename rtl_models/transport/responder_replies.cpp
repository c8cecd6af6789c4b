// How an RC responder answers.

#include <utility>

#include "verbena/rtl_models/transport/early_requests.hpp"
#include "verbena/rtl_models/transport/queue_pair.hpp"
#include "verbena/rtl_models/transport/responder.hpp"
#include "verbena/rtl_models/transport/selective_packets.hpp"

namespace verbena::chip {
namespace {

using sim::Packet;
using wire::Operation;
using wire::Syndrome;

// A burst that the requester sent at once may take longer than its ACK timeout to drain from the
// fabric's buffers. This is an eighth of the timeout that most programs set.
constexpr Picoseconds kLongestSilence = milliseconds(8);

// A requester that goes back for a read may be one that cannot take responses out of order.
constexpr std::uint8_t kReadsInOrderAfterGoingBack = 255;

bool is_fatal(Syndrome syndrome) {
  return syndrome > Syndrome::kSequenceError;
}

Operation read_response(bool first, bool last) {
  using enum Operation;
  if (first) {
    return last ? kReadResponseOnly : kReadResponseFirst;
  }
  return last ? kReadResponseLast : kReadResponseMiddle;
}

}  // namespace

// A repeated response does not count, as the requester may have had the first after all.
bool Responder::has_room_for_fetch() {
  unsigned pending = 0;
  // NOLINTNEXTLINE(modernize-loop-convert): a Ring has no iterators
  for (std::size_t i = 0; i < responses_.size(); ++i) {
    pending +=
        responses_[i].kind != Response::Kind::kAcknowledge && !responses_[i].repeated ? 1 : 0;
  }
  return pending < qp_.context().max_reads_in;
}

bool Responder::is_ack_due(const Packet& request) {
  if (wire::ends_message(request.opcode)) {
    return request.ack_request;
  }
  const Picoseconds now = qp_.calendar().now();
  const bool first = wire::starts_message(request.opcode);
  const bool due = request.ack_request || (!first && now >= ack_due_at_);
  if (due || first) {
    ack_due_at_ = now + kLongestSilence;
  }
  return due;
}

void Responder::repeat(const Packet& request) {
  if (!wire::is_send(request.opcode) && !wire::is_write(request.opcode)) {
    return repeat_fetch(request);
  }
  // Under selective recovery, a duplicate does not show that the requester has gone back.
  if (!qp_.scheduler().places_out_of_order()) {
    discard_responses_from(request.psn);
  }
  // Not the latest PSN, which would look like the loss of the reads in between. A later response
  // that still waits acknowledges this packet too.
  if (request.ack_request &&
      (responses_.empty() || psn_before(responses_.back().psn, request.psn))) {
    acknowledge(request.psn, Syndrome::kAck);
  }
}

void Responder::repeat_fetch(const Packet& request) {
  const bool alone = is_selective(request) && responses_.size() < ReorderWindow::kPackets;
  if (!alone) {
    discard_responses_from(request.psn);
    reads_in_order_ = kReadsInOrderAfterGoingBack;
  }
  const bool reads = wire::operation_of(request.opcode) == Operation::kReadRequest;
  if (reads || wire::operation_of(request.opcode) == Operation::kAtomicWrite) {
    Response response = reads ? response_to_read(request) : response_to_atomic_write(request);
    response.repeated = true;
    if (const Syndrome outcome =
            reads ? check(response.range, Access::kRemoteRead) : Syndrome::kAck;
        outcome != Syndrome::kAck) {
      return acknowledge(request.psn, outcome);
    }
    if (!alone) {
      return respond(response);
    }
    // All later responses wait at the requester for this one, so it goes first.
    window_.forget();
    responses_.push_front(response);
    return qp_.scheduler().wake(qp_);
  }
  for (std::size_t i = atomics_.size(); wire::is_atomic(request.opcode) && i-- > 0;) {
    if (atomics_[i].psn == request.psn) {
      const Response response{.kind = Response::Kind::kAtomic,
                              .repeated = true,
                              .psn = request.psn,
                              .msn = sequence_.messages,
                              .original = atomics_[i].original};
      return alone ? send_acknowledgement(response) : respond(response);
    }
  }
}

// The requester has gone back, and will ask again for all that follows.
void Responder::discard_responses_from(std::uint32_t psn) {
  while (!responses_.empty()) {
    const Response& last = responses_.back();
    if (psn_before(last.psn + packets_for(last.range.length, qp_.mtu()) - 1, psn)) {
      break;
    }
    responses_.pop_back();
  }
  if (responses_.empty()) {
    window_.forget();
  }
}

void Responder::send_selective_nak(PayloadWindow::Payload ranges, std::uint32_t bytes) {
  Packet& packet = qp_.new_packet(Operation::kAcknowledge, expected_psn(), qp_.context().path);
  packet.syndrome = Syndrome::kSequenceError;
  packet.immediate_or_msn = sequence_.messages;
  packet.payload = std::move(ranges);
  packet.set_payload_size(bytes);
  last_ack_ = nullptr;
  qp_.scheduler().send_acknowledgement(qp_.port(), packet, nullptr);
}

void Responder::acknowledge(std::uint32_t psn, Syndrome syndrome) {
  if (syndrome == Syndrome::kRnrNak) {
    syndrome = static_cast<Syndrome>(raw(syndrome) |
                                     (qp_.context().min_rnr_timer & wire::aeth::kTimerMask));
  }
  // This one says all that an ACK just before it would.
  if (!responses_.empty() && responses_.back().kind == Response::Kind::kAcknowledge &&
      responses_.back().syndrome == Syndrome::kAck) {
    responses_.pop_back();
  }
  doomed_ = is_fatal(syndrome);
  respond({.syndrome = syndrome, .psn = psn, .msn = sequence_.messages});
}

void Responder::respond(Response response) {
  if (responses_.empty() && !read_leaving_ && response.kind != Response::Kind::kRead) {
    return send_acknowledgement(response);
  }
  responses_.push_back(response);
  if (response.kind == Response::Kind::kRead) {
    qp_.scheduler().wake(qp_);
  } else if (!read_leaving_) {
    send_acknowledgements();
  }
}

// An ACK covers all before it, so a later one can take the place of one that still waits.
bool Responder::coalesce(const Response& response) {
  if (last_ack_ == nullptr || response.kind != Response::Kind::kAcknowledge ||
      response.syndrome != Syndrome::kAck || psn_before(response.psn, last_ack_->psn)) {
    return false;
  }
  last_ack_->psn = response.psn;
  last_ack_->immediate_or_msn = response.msn;
  last_ack_->marks |= qp_.take_response_marks();
  return true;
}

// Any one of them: the last might be the one that has left.
void Responder::acknowledgement_left() {
  --acks_waiting_;
  last_ack_ = nullptr;
}

void Responder::send_acknowledgements() {
  while (!responses_.empty() && responses_.front().kind != Response::Kind::kRead) {
    const Response response = responses_.front();
    responses_.pop_front();
    send_acknowledgement(response);
    if (is_fatal(response.syndrome)) {
      return;
    }
  }
}

void Responder::send_acknowledgement(const Response& response) {
  if (coalesce(response)) {
    return;
  }
  const bool atomic = response.kind == Response::Kind::kAtomic;
  Packet& packet = qp_.new_packet(atomic ? Operation::kAtomicAcknowledge : Operation::kAcknowledge,
                                  response.psn, qp_.context().path);
  packet.syndrome = response.syndrome;
  packet.immediate_or_msn = response.msn;
  if (atomic) {
    packet.atomic_data = response.original;
  }
  packet.set_payload_size(0);
  const bool may_coalesce =
      qp_.options().coalesces_acks && !atomic && response.syndrome == Syndrome::kAck;
  last_ack_ = may_coalesce ? &packet : nullptr;
  acks_waiting_ += may_coalesce ? 1 : 0;
  qp_.scheduler().send_acknowledgement(qp_.port(), packet, may_coalesce ? &qp_ : nullptr);
  if (is_fatal(response.syndrome)) {
    if (!receive_failed_) {
      qp_.host().raise(response.syndrome == Syndrome::kRemoteAccessError
                           ? AsyncEvent::kQpAccessError
                           : AsyncEvent::kQpInvalidRequest);
    }
    qp_.enter_error();
  }
}

void Responder::packet_left() {
  if (std::exchange(read_leaving_, false)) {
    send_acknowledgements();
    if (early_ && responses_.empty()) {
      early_->responses_left();
    }
  }
}

Packet* Responder::next_packet() {
  if (responses_.empty()) {
    return nullptr;
  }
  Response& read = responses_.front();
  const std::uint32_t psn = wrap_psn(read.psn + read.offset / qp_.mtu());
  const std::uint32_t size = std::min(qp_.mtu(), read.range.length - read.offset);
  const bool last = read.offset + size == read.range.length;
  PayloadWindow::Payload payload;
  if (size > 0) {
    payload = window_.slice(read.offset, size, read.range.length,
                            [&](std::uint32_t at, wire::Bytes bytes) {
                              return qp_.host().read(read.range.key, read.range.address + at, bytes,
                                                     Access::kRemoteRead);
                            });
    if (!payload) {
      responses_.clear();
      acknowledge(psn, Syndrome::kRemoteAccessError);
      return nullptr;
    }
  }
  Packet& packet = qp_.new_packet(read_response(read.offset == 0, last), psn, qp_.context().path);
  packet.syndrome = Syndrome::kAck;
  packet.immediate_or_msn = read.msn;
  packet.may_reorder = read.may_reorder;
  packet.payload = std::move(payload);
  packet.set_payload_size(size);
  qp_.turn.data_at = read.executed_at;
  read.offset += size;
  if (last) {
    responses_.pop_front();
  }
  read_leaving_ = true;
  last_ack_ = nullptr;
  return &packet;
}

}  // namespace verbena::chip
