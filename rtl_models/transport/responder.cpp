// How the responder executes requests.

#include "verbena/rtl_models/transport/responder.hpp"

#include <array>
#include <utility>

#include "verbena/rtl_models/sim/serialize.hpp"
#include "verbena/rtl_models/transport/early_requests.hpp"
#include "verbena/rtl_models/transport/queue_pair.hpp"

namespace verbena::chip {

using sim::Packet;
using wire::Operation;
using wire::Syndrome;

Responder::Responder(QueuePair& qp) : qp_(qp) {}

Responder::~Responder() = default;

bool Responder::is_between_messages() const {
  return message_ == Message::kNone && responses_.empty() && !sequence_.nak_sent &&
         (!early_ || early_->empty());
}

bool Responder::receive(const Packet& request) {
  if (qp_.type() == QpType::kRc) {
    return receive_reliable(request);
  }
  const bool used =
      qp_.type() == QpType::kUc ? receive_unreliable(request) : receive_datagram(request);
  if (receive_failed_) {
    qp_.enter_error();
  }
  return used;
}

// `acks_waiting_` stays, as those packets have yet to leave.
void Responder::reset() {
  sequence_ = {};
  message_ = Message::kNone;
  receive_.reset();
  responses_.clear();
  window_.forget();
  atomics_.clear();
  last_ack_ = nullptr;
  read_leaving_ = doomed_ = receive_failed_ = false;
  reads_in_order_ = 0;
  if (early_) {
    early_->clear();
  }
}

void Responder::flush() {
  if (early_) {
    early_->clear();
  }
  responses_.clear();
  window_.forget();
  QueuePairHost& host = qp_.host();
  while (receive_ || (!host.shares_receive_queue() && claim_receive())) {
    host.receive_done(*receive_, {.status = WorkStatus::kFlushed});
    receive_.reset();
  }
}

bool Responder::receive_reliable(const Packet& request) {
  if (doomed_) {
    return false;
  }
  switch (sequence_.judge(request.psn)) {
    case Sequence::Verdict::kExpected:
      break;
    case Sequence::Verdict::kDuplicate:
      repeat(request);
      return false;
    case Sequence::Verdict::kEarly:
      return receive_early(request);
  }
  const Psn psn = sequence_.expected;
  const bool executed = execute_in_turn(request);
  if (executed && early_) {
    early_->catch_up(request, psn);
  }
  return executed;
}

bool Responder::receive_early(const Packet& request) {
  // After an RNR NAK all comes again, and on fixed routes it comes in order.
  if (Scheduler& nic = qp_.scheduler();
      nic.places_out_of_order() && (!sequence_.nak_sent || nic.loss_detector().fabric_reorders())) {
    if (!early_) {
      early_ = std::make_unique<EarlyRequests>(*this);
    }
    return early_->take(request);
  }
  // A gap gets one NAK, however many packets follow it.
  if (!std::exchange(sequence_.nak_sent, true)) {
    acknowledge(expected_psn(), Syndrome::kSequenceError);
  }
  return false;
}

// A read takes one for each packet of its response.
std::uint32_t Responder::psns_of(const Packet& request) const {
  return wire::operation_of(request.opcode) == Operation::kReadRequest
             ? packets_for(request.dma_length, qp_.mtu())
             : 1;
}

bool Responder::execute_in_turn(const Packet& request) {
  const Syndrome outcome = execute(request);
  sequence_.nak_sent = outcome != Syndrome::kAck;
  if (sequence_.nak_sent) {
    acknowledge(request.psn, outcome);
    return false;
  }
  sequence_.advance(psns_of(request), wire::ends_message(request.opcode));
  if ((wire::is_send(request.opcode) || wire::is_write(request.opcode)) && is_ack_due(request)) {
    acknowledge(request.psn, Syndrome::kAck);
  }
  return true;
}

// UC starts afresh with any first packet, and after a gap or an error drops the rest of the
// message. The receive that it had begun to fill serves the next.
bool Responder::receive_unreliable(const Packet& request) {
  if (wire::starts_message(request.opcode) || request.psn != expected_psn()) {
    message_ = Message::kNone;
  }
  sequence_.expected = wrap_psn(request.psn + 1);
  if (execute(request) != Syndrome::kAck) {
    message_ = Message::kNone;
    return false;
  }
  return true;
}

bool Responder::receive_datagram(const Packet& request) {
  if (!claim_receive()) {
    return false;
  }
  received_ = wire::grh::kBytes;
  WorkStatus status = place(request.data());
  if (status == WorkStatus::kSuccess && request.global) {
    std::array<std::uint8_t, wire::grh::kBytes> header{};
    sim::put_grh(header, request);
    if (!qp_.host().scatter(receive_->segments, 0, header)) {
      status = WorkStatus::kLocalProtection;
    }
  }
  complete_receive(request, status);
  return status == WorkStatus::kSuccess;
}

bool Responder::is_well_formed(const Packet& request) const {
  const Message kind = wire::is_send(request.opcode) ? Message::kSend : Message::kWrite;
  return message_ == (wire::starts_message(request.opcode) ? Message::kNone : kind) &&
         (wire::ends_message(request.opcode) ? request.payload_bytes <= qp_.mtu()
                                             : request.payload_bytes == qp_.mtu());
}

Syndrome Responder::execute(const Packet& request) {
  if (!is_well_formed(request)) {
    return Syndrome::kInvalidRequest;
  }
  if (wire::starts_message(request.opcode)) {
    received_ = 0;
  }
  if (wire::is_send(request.opcode)) {
    return execute_send(request);
  }
  if (wire::is_write(request.opcode)) {
    return execute_write(request);
  }
  if (!has_room_for_fetch()) {
    return Syndrome::kInvalidRequest;
  }
  switch (wire::operation_of(request.opcode)) {
    case Operation::kReadRequest:
      return execute_read(request);
    case Operation::kAtomicWrite:
      return execute_atomic_write(request);
    default:
      return wire::is_atomic(request.opcode) ? execute_atomic(request) : Syndrome::kInvalidRequest;
  }
}

bool Responder::claim_receive() {
  if (!receive_) {
    receive_ = qp_.host().next_receive();
  }
  return receive_.has_value();
}

WorkStatus Responder::place(wire::ConstBytes data) {
  if (received_ + data.size() > receive_->length) {
    return WorkStatus::kLocalLength;
  }
  if (!data.empty() && !qp_.host().scatter(receive_->segments, received_, data)) {
    return WorkStatus::kLocalProtection;
  }
  received_ += static_cast<std::uint32_t>(data.size());
  return WorkStatus::kSuccess;
}

void Responder::complete_receive(const Packet& request, WorkStatus status) {
  Reception reception{.status = status,
                      .by_write = wire::is_write(request.opcode),
                      .bytes = received_,
                      .solicited = request.solicited,
                      .has_grh = request.global && request.is_datagram(),
                      .source_qp = request.is_datagram() ? request.source_qp : qp_.context().peer,
                      .source = request.slid,
                      .sl = request.sl,
                      .path_bits = qp_.port().path_bits_of(request.dlid),
                      .age = request.offered_at.age_at(qp_.calendar().now())};
  if (wire::has_immediate(request.opcode)) {
    reception.immediate = request.immediate_or_msn;
  } else if (wire::has_ieth(request.opcode)) {
    reception.invalidated = MemoryKey{request.immediate_or_msn};
  }
  qp_.host().receive_done(*receive_, reception);
  receive_.reset();
  receive_failed_ = status != WorkStatus::kSuccess;
}

Syndrome Responder::execute_send(const Packet& request) {
  if (!claim_receive()) {
    return Syndrome::kRnrNak;
  }
  if (const WorkStatus status = place(request.data()); status != WorkStatus::kSuccess) {
    complete_receive(request, status);
    return status == WorkStatus::kLocalLength ? Syndrome::kInvalidRequest
                                              : Syndrome::kRemoteOperationError;
  }
  if (wire::has_ieth(request.opcode) &&
      !qp_.host().invalidate(MemoryKey{request.immediate_or_msn})) {
    complete_receive(request, WorkStatus::kRemoteInvalidRequest);
    return Syndrome::kRemoteAccessError;
  }
  message_ = Message::kSend;
  if (wire::ends_message(request.opcode)) {
    message_ = Message::kNone;
    complete_receive(request, WorkStatus::kSuccess);
  }
  return Syndrome::kAck;
}

// The key of an empty range means nothing.
Syndrome Responder::check(const Segment& range, Access access) const {
  if ((qp_.context().access & raw(access)) == 0 || range.length > kMaxMessageBytes) {
    return Syndrome::kInvalidRequest;
  }
  return range.length == 0 || qp_.host().permits(range, access) ? Syndrome::kAck
                                                                : Syndrome::kRemoteAccessError;
}

Syndrome Responder::execute_write(const Packet& request) {
  if (wire::starts_message(request.opcode)) {
    target_ = {request.address, request.dma_length, MemoryKey{request.rkey}};
    if (const Syndrome outcome = check(target_, Access::kRemoteWrite); outcome != Syndrome::kAck) {
      return outcome;
    }
  }
  const bool last = wire::ends_message(request.opcode);
  const std::uint32_t end = received_ + request.payload_bytes;
  if (last ? end != target_.length : end >= target_.length) {
    return Syndrome::kInvalidRequest;
  }
  const bool completes =
      wire::has_immediate(request.opcode) || (last && qp_.options().reports_writes);
  if (completes && !claim_receive()) {
    return Syndrome::kRnrNak;
  }
  if (end > received_ && !qp_.host().write(target_.key, target_.address + received_, request.data(),
                                           Access::kRemoteWrite, last)) {
    return Syndrome::kRemoteAccessError;
  }
  received_ = end;
  message_ = last ? Message::kNone : Message::kWrite;
  if (completes) {
    complete_receive(request, WorkStatus::kSuccess);
  }
  return Syndrome::kAck;
}

Responder::Response Responder::response_to_read(const Packet& request) const {
  return {.kind = Response::Kind::kRead,
          .psn = request.psn,
          .msn = sequence_.messages,
          .range = {request.address, request.dma_length, MemoryKey{request.rkey}},
          .executed_at = qp_.calendar().now()};
}

Syndrome Responder::execute_read(const Packet& request) {
  Response response = response_to_read(request);
  const Syndrome outcome = check(response.range, Access::kRemoteRead);
  if (outcome == Syndrome::kAck) {
    ++response.msn;
    response.may_reorder = qp_.scheduler().places_out_of_order() && reads_in_order_ == 0;
    if (reads_in_order_ > 0) {
      --reads_in_order_;
    }
    respond(response);
  }
  return outcome;
}

Responder::Response Responder::response_to_atomic_write(const Packet& request) const {
  Response response = response_to_read(request);
  response.range = {};
  return response;
}

Syndrome Responder::execute_atomic_write(const Packet& request) {
  constexpr std::uint32_t kBytes = sizeof(std::uint64_t);
  const Segment range{request.address, kBytes, MemoryKey{request.rkey}};
  if (range.address % kBytes != 0 || request.dma_length != kBytes ||
      request.payload_bytes != kBytes) {
    return Syndrome::kInvalidRequest;
  }
  if (const Syndrome outcome = check(range, Access::kRemoteWrite); outcome != Syndrome::kAck) {
    return outcome;
  }
  if (!qp_.host().write(range.key, range.address, request.data(), Access::kRemoteWrite, true)) {
    return Syndrome::kRemoteAccessError;
  }
  Response response = response_to_atomic_write(request);
  ++response.msn;
  respond(response);
  return Syndrome::kAck;
}

// The operand is in the host's byte order.
Syndrome Responder::execute_atomic(const Packet& request) {
  std::uint64_t value = 0;
  const Segment range{request.address, sizeof(value), MemoryKey{request.rkey}};
  if (range.address % sizeof(value) != 0) {
    return Syndrome::kInvalidRequest;
  }
  if (const Syndrome outcome = check(range, Access::kRemoteAtomic); outcome != Syndrome::kAck) {
    return outcome;
  }
  const wire::Bytes bytes(reinterpret_cast<std::uint8_t*>(&value), sizeof(value));
  if (!qp_.host().read(range.key, range.address, bytes, Access::kRemoteAtomic)) {
    return Syndrome::kRemoteAccessError;
  }
  const std::uint64_t original = value;
  if (wire::operation_of(request.opcode) == Operation::kFetchAndAdd) {
    value += request.atomic_data;
  } else if (value == request.compare) {
    value = request.atomic_data;
  }
  if (value != original &&
      !qp_.host().write(range.key, range.address, bytes, Access::kRemoteAtomic, true)) {
    return Syndrome::kRemoteAccessError;
  }
  while (atomics_.size() >= qp_.context().max_reads_in) {
    atomics_.pop_front();
  }
  atomics_.push_back({request.psn, original});
  respond({.kind = Response::Kind::kAtomic,
           .psn = request.psn,
           .msn = sequence_.messages + 1,
           .original = original});
  return Syndrome::kAck;
}

}  // namespace verbena::chip
