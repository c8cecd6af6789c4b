// The requester's way back: responses, timers and retries.

#include <array>

#include "verbena/rtl_models/transport/queue_pair.hpp"
#include "verbena/rtl_models/transport/requester.hpp"
#include "verbena/rtl_models/transport/selective_packets.hpp"
#include "verbena/rtl_models/transport/selective_recovery.hpp"

namespace verbena::chip {
namespace {

using sim::Packet;
using wire::Operation;
using wire::Syndrome;

constexpr Picoseconds kTimeoutUnit = nanoseconds(4096);
constexpr unsigned kLongestTimeout = 31;
constexpr unsigned kEndlessRnrRetries = 7;

// In units of 10 us.
constexpr std::array<std::int64_t, 32> kRnrDelays{
    65536, 1,    2,    3,    4,    6,     8,     12,    16,    24,   32,
    48,    64,   96,   128,  192,  256,   384,   512,   768,   1024, 1536,
    2048,  3072, 4096, 6144, 8192, 12288, 16384, 24576, 32768, 49152};

}  // namespace

bool Requester::receive(const Packet& response) {
  const Psn psn = unwrap_psn(response.psn, unacknowledged_);
  if (psn >= unsent_) {
    return false;
  }
  const bool is_acknowledge = wire::operation_of(response.opcode) == Operation::kAcknowledge;
  const bool is_ack = is_acknowledge && response.syndrome <= Syndrome::kAck;
  if (response.may_reorder) {
    peer_ = Peer::kSelective;
  }
  // Any response acknowledges all that came before it.
  bool used = acknowledge(is_ack ? psn + 1 : psn);
  if (!used) {
    used = take_early(response, psn);
  } else if (!is_acknowledge) {
    used = take_response(response, psn);
  } else if (!is_ack && !is_selective_nak(response)) {
    take_nak(response.syndrome);
  }
  if (is_selective_nak(response)) [[unlikely]] {
    take_selective_nak(response, psn);
  }
  if (recovery_) {
    recovery_->catch_up(response, psn);
  }
  if (cursor_ < work_.size() || (recovery_ && has_repairs())) {
    qp_.scheduler().wake(qp_);
  }
  return used;
}

Requester::SelectiveRecovery& Requester::recovery() {
  if (!recovery_) {
    recovery_ = std::make_unique<SelectiveRecovery>(*this);
  }
  return *recovery_;
}

bool Requester::has_repairs() const {
  return recovery_->has_repairs();
}

// The response to an earlier read or atomic is missing. After going back, all that was already on
// its way says so again.
bool Requester::take_early(const Packet& response, Psn psn) {
  if (qp_.scheduler().places_out_of_order() && (peer_ == Peer::kSelective || !gone_back_)) {
    return recovery().take(response, psn);
  }
  if (!gone_back_) {
    retry();
  }
  return false;
}

void Requester::take_selective_nak(const Packet& nak, Psn psn) {
  if (qp_.scheduler().places_out_of_order()) {
    peer_ = Peer::kSelective;
    recovery().take_selective_nak(nak, psn);
  } else if (!gone_back_ && !work_.empty()) {
    retry();
  }
}

bool Requester::acknowledge(Psn end) {
  while (unacknowledged_ < end) {
    if (work_.front().fetches()) {
      return false;
    }
    advance(std::min(end, work_.front().end));
  }
  return true;
}

// `end` lies within the oldest request, or ends it.
void Requester::advance(Psn end) {
  const Request& request = work_.front();
  unacknowledged_ = end;
  if (next_ < end) {
    // We went back for packets that had arrived after all.
    next_ = end;
    window_.forget();
  }
  if (end == request.end) {
    if (cursor_ > 0) {
      --cursor_;
      fetches_out_ -= static_cast<std::uint8_t>(request.fetches());
    }
    qp_.host().send_done(request.work, WorkStatus::kSuccess);
    work_.pop_front();
  }
  retries_ = rnr_retries_ = 0;
  gone_back_ = waiting_for_receiver_ = false;
  restart_timer();
}

bool Requester::take_response(const Packet& response, Psn psn) {
  const Request& request = work_.front();
  const auto offset = static_cast<std::uint32_t>((psn - request.first) * qp_.mtu());
  const bool atomic = wire::operation_of(response.opcode) == Operation::kAtomicAcknowledge;
  // An atomic write is answered as an empty read is.
  const std::uint32_t bytes =
      request.is_read() ? std::min(qp_.mtu(), request.work.length - offset) : 0;
  if (!request.fetches() || atomic != is_atomic(request.work.opcode) ||
      (!atomic && response.payload_bytes != bytes)) {
    fail(WorkStatus::kBadResponse);
    return false;
  }
  const wire::ConstBytes data =
      atomic ? wire::ConstBytes(reinterpret_cast<const std::uint8_t*>(&response.atomic_data),
                                sizeof(response.atomic_data))
             : response.data();
  if (!data.empty() && !qp_.host().scatter(request.work.segments, offset, data)) {
    fail(WorkStatus::kLocalProtection);
    return false;
  }
  advance(psn + 1);
  return true;
}

void Requester::take_nak(Syndrome syndrome) {
  switch (syndrome) {
    case Syndrome::kSequenceError:
      peer_ = Peer::kGoesBack;
      return retry();
    case Syndrome::kInvalidRequest:
      return fail(WorkStatus::kRemoteInvalidRequest);
    case Syndrome::kRemoteAccessError:
      return fail(WorkStatus::kRemoteAccess);
    case Syndrome::kRemoteOperationError:
      return fail(WorkStatus::kRemoteOperation);
    default:
      break;
  }
  if (waiting_for_receiver_) {
    return;
  }
  const unsigned limit = qp_.context().rnr_retries;
  if (limit != kEndlessRnrRetries && rnr_retries_++ >= limit) {
    return fail(WorkStatus::kRnrRetriesExceeded);
  }
  retries_ = 0;
  go_back();
  waiting_for_receiver_ = true;
  set_deadline(qp_.calendar().now() +
               microseconds(10) * kRnrDelays[raw(syndrome) & wire::aeth::kTimerMask]);
}

void Requester::retry() {
  if (waiting_for_receiver_) {
    return;
  }
  if (retries_++ >= qp_.context().retries) {
    return fail(WorkStatus::kRetriesExceeded);
  }
  go_back();
}

void Requester::go_back() {
  next_ = awaited_ = unacknowledged_;
  cursor_ = fetches_out_ = 0;
  gone_back_ = true;
  deadline_ = kNever;
  window_.forget();
  if (recovery_) {
    recovery_->cancel_repairs();
  }
}

Picoseconds Requester::ack_timeout() const {
  const unsigned exponent = std::min<unsigned>(qp_.context().timeout, kLongestTimeout);
  return exponent == 0 ? kNever : kTimeoutUnit * (std::int64_t{1} << exponent);
}

void Requester::restart_timer() {
  if (unacknowledged_ < awaited_ && ack_timeout() != kNever) {
    set_deadline(qp_.calendar().now() + ack_timeout());
  } else {
    deadline_ = kNever;
  }
}

void Requester::set_deadline(Picoseconds time) {
  deadline_ = time;
  if (time < check_at_) {
    check_at_ = time;
    qp_.calendar().at<&Requester::check_timer>(time, this);
  }
}

void Requester::check_timer() {
  const Picoseconds now = qp_.calendar().now();
  if (now < check_at_) {
    return;  // an earlier deadline replaced this event
  }
  check_at_ = kNever;
  if (now < deadline_) {
    return set_deadline(deadline_);
  }
  deadline_ = kNever;
  if (qp_.context().state == QpState::kError) {
    return;
  }
  if (!std::exchange(waiting_for_receiver_, false)) {
    retry();
  }
  qp_.scheduler().wake(qp_);
}

}  // namespace verbena::chip
