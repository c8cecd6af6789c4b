// The requester's way out: from work to packets.

#include "verbena/rtl_models/transport/requester.hpp"

#include "verbena/rtl_models/transport/queue_pair.hpp"
#include "verbena/rtl_models/transport/selective_recovery.hpp"

namespace verbena::chip {
namespace {

using sim::Packet;
using wire::Operation;

// A Q_Key with this bit stands for the QP's own.
constexpr std::uint32_t kOwnQKey = 1U << 31;

bool is_write(WorkOpcode opcode) {
  return opcode == WorkOpcode::kWrite || opcode == WorkOpcode::kWriteWithImmediate;
}

// Writes have the same six operations as sends, in the same order.
Operation operation_for(WorkOpcode opcode, bool first, bool last) {
  using enum Operation;
  if (last && opcode == WorkOpcode::kSendWithInvalidate) {
    return first ? kSendOnlyInvalidate : kSendLastInvalidate;
  }
  unsigned code = raw(first ? kSendFirst : kSendMiddle);
  if (last) {
    const bool immediate =
        opcode == WorkOpcode::kSendWithImmediate || opcode == WorkOpcode::kWriteWithImmediate;
    code = raw(first ? kSendOnly : kSendLast) + (immediate ? 1U : 0U);
  }
  return static_cast<Operation>(code + (is_write(opcode) ? raw(kWriteFirst) : 0U));
}

Operation operation_with_response(WorkOpcode opcode) {
  switch (opcode) {
    case WorkOpcode::kCompareAndSwap:
      return Operation::kCompareAndSwap;
    case WorkOpcode::kFetchAndAdd:
      return Operation::kFetchAndAdd;
    case WorkOpcode::kAtomicWrite:
      return Operation::kAtomicWrite;
    default:
      return Operation::kReadRequest;
  }
}

}  // namespace

Requester::Requester(QueuePair& qp) : qp_(qp) {}

Requester::~Requester() = default;

void Requester::start(std::uint32_t psn) {
  unacknowledged_ = next_ = unsent_ = unused_ = awaited_ = wrap_psn(psn);
}

void Requester::reset() {
  work_.clear();
  issuing_.reset();
  window_.forget();
  unacknowledged_ = next_ = unsent_ = awaited_ = unused_;
  deadline_ = kNever;
  cursor_ = fetches_out_ = retries_ = rnr_retries_ = 0;
  may_fetch_ = waiting_for_receiver_ = gone_back_ = false;
  peer_ = Peer::kUnknown;
  if (recovery_) {
    recovery_->clear();
  }
}

void Requester::flush() {
  for (; !work_.empty(); work_.pop_front()) {
    qp_.host().send_done(work_.front().work, WorkStatus::kFlushed);
  }
  reset();
  while (const std::optional<SendWork> work = qp_.host().next_send()) {
    qp_.host().send_done(*work, WorkStatus::kFlushed);
  }
}

void Requester::fail(WorkStatus status) {
  qp_.host().send_done(work_.front().work, status);
  work_.pop_front();
  qp_.send_failed();
}

bool Requester::fetch() {
  if (!may_fetch_ || qp_.context().state != QpState::kRts) {
    return false;
  }
  std::optional<SendWork> work = qp_.host().next_send();
  if (!work) {
    may_fetch_ = false;
    return false;
  }
  work->defect = defect_of(*work);
  const Psn first = unused_;
  if (!is_local(work->opcode)) {
    unused_ += qp_.type() == QpType::kUd ? 1 : packets_for(work->length, qp_.mtu());
  }
  work_.push_back({first, unused_, std::move(*work)});
  return true;
}

WorkStatus Requester::defect_of(const SendWork& work) const {
  if (work.defect != WorkStatus::kSuccess) {
    return work.defect;
  }
  const bool datagram = qp_.type() == QpType::kUd;
  const bool fetches = has_own_response(work.opcode);
  if ((fetches && (qp_.type() != QpType::kRc || qp_.context().max_reads_out == 0)) ||
      (datagram && is_write(work.opcode))) {
    return WorkStatus::kLocalQpOperation;
  }
  const std::uint32_t limit =
      datagram ? bytes_of(qp_.port().registers().link_control.mtu) : kMaxMessageBytes;
  const bool fits = fetches && work.opcode != WorkOpcode::kRead
                        ? work.length == sizeof(std::uint64_t)
                        : work.length <= limit;
  return fits ? WorkStatus::kSuccess : WorkStatus::kLocalLength;
}

bool Requester::must_wait(const Request& request) const {
  const unsigned limit = qp_.context().max_reads_out;
  return (request.work.fence && fetches_out_ > 0) || (request.fetches() && fetches_out_ >= limit) ||
         request.end - unacknowledged_ > kPsnWindow;
}

Packet* Requester::next_packet() {
  if (waiting_for_receiver_) {
    return nullptr;
  }
  if (Packet* repair = recovery_ ? recovery_->next_repair() : nullptr) {
    return repair;
  }
  if (cursor_ == work_.size() && !fetch()) {
    return nullptr;
  }
  Request& request = work_[cursor_];
  if (request.work.ready_at > qp_.calendar().now()) [[unlikely]] {
    qp_.wake_at(request.work.ready_at);
    return nullptr;
  }
  qp_.turn.data_at = request.work.ready_at;
  if (request.work.defect == WorkStatus::kSuccess) {
    if (must_wait(request)) {
      return nullptr;
    }
    if (is_local(request.work.opcode)) [[unlikely]] {
      run_local();
      return nullptr;
    }
    if (Packet* packet =
            request.fetches() ? &ask(request, {next_, request.end}) : cut_packet(request, next_)) {
      sent(*packet, request);
      return packet;
    }
    request.work.defect = WorkStatus::kLocalProtection;
  }
  // Completions are in order, so it fails only when all before it are done.
  if (cursor_ == 0) {
    fail(request.work.defect);
  }
  return nullptr;
}

// A local request waits until all before it are complete, as they may have to be sent again.
void Requester::run_local() {
  if (cursor_ > 0) {
    return;
  }
  if (const WorkStatus status = qp_.host().run_local(work_.front().work);
      status != WorkStatus::kSuccess) {
    return fail(status);
  }
  qp_.host().send_done(work_.front().work, WorkStatus::kSuccess);
  work_.pop_front();
  qp_.wake_at(qp_.calendar().now() + sim::kCycle);
}

Packet* Requester::cut_packet(const Request& request, Psn psn) {
  const SendWork& work = request.work;
  const bool last = psn + 1 == request.end;
  const auto offset = static_cast<std::uint32_t>((psn - request.first) * qp_.mtu());
  const std::uint32_t size = last ? work.length - offset : qp_.mtu();
  PayloadWindow::Payload payload;
  if (size > 0 && qp_.options().moves_bytes) {
    const auto gather = [&](std::uint32_t at, wire::Bytes bytes) {
      return qp_.host().gather(work, at, bytes);
    };
    // A repair is fetched on its own.
    payload = psn == next_ ? window_.slice(offset, size, work.length, gather)
                           : PayloadWindow().slice(offset, size, offset + size, gather);
    if (!payload) {
      return nullptr;
    }
  }

  const bool datagram = qp_.type() == QpType::kUd;
  Packet& packet = qp_.new_packet(operation_for(work.opcode, offset == 0, last), wrap_psn(psn),
                                  datagram ? work.to : qp_.context().path);
  if (datagram) {
    packet.source_qp = qp_.number();
    packet.destination_qp = work.remote_qp;
    packet.qkey = (work.remote_qkey & kOwnQKey) != 0 ? qp_.context().qkey : work.remote_qkey;
  }
  if (wire::has_reth(packet.opcode)) {
    packet.address = work.remote_address;
    packet.rkey = raw(work.remote_key);
    packet.dma_length = work.length;
  }
  packet.immediate_or_msn = wire::has_ieth(packet.opcode) ? raw(work.remote_key) : work.immediate;
  packet.offered_at = sim::TimeLabel(work.offered_at);
  packet.solicited = last && work.solicited && work.opcode != WorkOpcode::kWrite;
  const bool reliable = qp_.type() == QpType::kRc;
  packet.ack_request = reliable && asks_for_ack(request, psn);
  // What is sent again keeps to the fixed route, so that it cannot be taken for a loss again.
  packet.may_reorder =
      datagram || (reliable && is_write(work.opcode) && psn >= unsent_ &&
                   peer_ != Peer::kGoesBack && qp_.scheduler().places_out_of_order());
  packet.payload = std::move(payload);
  packet.set_payload_size(size);
  return &packet;
}

// The retry timer must see progress, however slowly a long message leaves.
bool Requester::asks_for_ack(const Request& request, Psn psn) {
  constexpr std::int64_t kAsksPerTimeout = 4;
  if (psn + 1 == request.end) {
    return true;
  }
  const Picoseconds now = qp_.calendar().now();
  const auto count = static_cast<std::uint32_t>(psn - request.first + 1);
  const bool asks = count % qp_.options().ack_interval == 0 || (count > 1 && now >= asks_at_);
  if (asks || count == 1) {
    asks_at_ = now + Picoseconds{ack_timeout().count / kAsksPerTimeout};
  }
  return asks;
}

// A read that is sent again asks only for what is missing.
Packet& Requester::ask(const Request& request, PsnRange range) {
  const SendWork& work = request.work;
  const bool swaps = work.opcode == WorkOpcode::kCompareAndSwap;
  Packet& packet = qp_.new_packet(operation_with_response(work.opcode), wrap_psn(range.first),
                                  qp_.context().path);
  const auto offset = static_cast<std::uint32_t>((range.first - request.first) * qp_.mtu());
  packet.address = work.remote_address + offset;
  packet.rkey = raw(work.remote_key);
  packet.dma_length = range.end == request.end
                          ? work.length - offset
                          : static_cast<std::uint32_t>((range.end - range.first) * qp_.mtu());
  packet.atomic_data = swaps ? work.swap : work.compare_or_add;
  packet.compare = swaps ? work.compare_or_add : 0;
  packet.ack_request = true;
  if (work.opcode == WorkOpcode::kAtomicWrite) {
    packet.payload = std::make_shared<std::uint8_t[]>(work.length);
    qp_.host().gather(work, 0, {packet.payload.get(), work.length});  // it is inline
  }
  packet.set_payload_size(packet.payload ? work.length : 0);
  return packet;
}

void Requester::packet_left(Picoseconds end) {
  if (const auto id = std::exchange(issuing_, std::nullopt)) {
    qp_.host().send_issued(*id, end);
  }
}

void Requester::sent(Packet& packet, const Request& request) {
  next_ = request.fetches() ? request.end : next_ + 1;
  if (next_ == request.end && next_ > unsent_) {
    issuing_ = request.work.id;
  }
  unsent_ = std::max(unsent_, next_);
  if (next_ == request.end) {
    ++cursor_;
    fetches_out_ += static_cast<std::uint8_t>(request.fetches());
  }
  if (qp_.type() != QpType::kRc) {
    advance(next_);
  } else if (packet.ack_request) {
    awaited_ = next_;
    if (deadline_ == kNever) {
      restart_timer();
    }
  }
}

}  // namespace verbena::chip
