// How an RC responder answers.

#include "verbena/rtl_models/transport/queue_pair.hpp"
#include "verbena/rtl_models/transport/responder.hpp"

namespace verbena::chip {
namespace {

using sim::Packet;
using wire::Operation;
using wire::Syndrome;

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

unsigned Responder::fetch_limit() const {
  return std::max<unsigned>(qp_.context().max_reads_in, 1);
}

// A repeated response does not count, as the requester may have had the first after all.
bool Responder::has_room_for_fetch() {
  unsigned pending = 0;
  for (std::size_t i = 0; i < responses_.size(); ++i) {
    pending +=
        responses_[i].kind != Response::Kind::kAcknowledge && !responses_[i].repeated ? 1 : 0;
  }
  return pending < fetch_limit();
}

// The requester has gone back, and will ask again for all that follows.
void Responder::repeat(const Packet& request) {
  while (!responses_.empty()) {
    const Response& last = responses_.back();
    if (psn_before(last.psn + packets_for(last.range.length, qp_.mtu()) - 1, request.psn)) {
      break;
    }
    responses_.pop_back();
  }
  if (responses_.empty()) {
    window_.forget();
  }

  if (wire::operation_of(request.opcode) == Operation::kReadRequest) {
    if (const Syndrome outcome = execute_read(request, true); outcome != Syndrome::kAck) {
      acknowledge(request.psn, outcome);
    }
  } else if (wire::is_atomic(request.opcode)) {
    for (std::size_t i = atomics_.size(); i-- > 0;) {
      if (atomics_[i].psn == request.psn) {
        return respond({.kind = Response::Kind::kAtomic,
                        .repeated = true,
                        .psn = request.psn,
                        .msn = sequence_.messages,
                        .original = atomics_[i].original});
      }
    }
  } else if (request.ack_request) {
    // Not the latest PSN, which would look like the loss of the reads in between.
    acknowledge(request.psn, Syndrome::kAck);
  }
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
