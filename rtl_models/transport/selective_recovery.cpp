#include "verbena/rtl_models/transport/selective_recovery.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "verbena/firmware/wire/selective_nak.hpp"
#include "verbena/rtl_models/transport/queue_pair.hpp"
#include "verbena/rtl_models/transport/selective_packets.hpp"

namespace verbena::chip {

using sim::Packet;
using wire::Operation;

void Requester::SelectiveRecovery::clear() {
  window_.clear();
  cancel_repairs();
}

void Requester::SelectiveRecovery::cancel_repairs() {
  nak_.reset();
  lost_requests_.clear();
  lost_responses_.clear();
}

// Of the request that holds a PSN which has been sent and not acknowledged.
std::size_t Requester::SelectiveRecovery::index_of(Psn psn) const {
  std::size_t low = 0;
  for (std::size_t high = requester_.work_.size() - 1; low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (requester_.work_[middle].end <= psn) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool Requester::SelectiveRecovery::take(const Packet& response, Psn psn) {
  if (wire::operation_of(response.opcode) == Operation::kAcknowledge) {
    const bool is_ack = response.syndrome <= wire::Syndrome::kAck;
    expect_responses_before(is_ack ? psn + 1 : psn);
    if (!is_ack && !is_selective_nak(response)) {
      nak_ = {psn, response.syndrome};
    }
    return true;
  }
  expect_responses_before(psn);
  if (window_.is_full() || !requester_.work_[index_of(psn)].fetches() ||
      !window_.fill({psn, psn + 1}, response)) {
    return false;
  }
  if (!place(response, psn)) {
    window_.hold(psn, response);
  }
  return true;
}

void Requester::SelectiveRecovery::expect_responses_before(Psn end) {
  window_.extend(requester_.unacknowledged_);
  while (window_.end() < end) {
    const Request& request = requester_.work_[index_of(window_.end())];
    if (request.fetches()) {
      window_.add_gap({request.first, std::min(request.end, end)});
    } else {
      window_.extend(std::min(request.end, end));
    }
  }
}

bool Requester::SelectiveRecovery::place(const Packet& response, Psn psn) {
  const QueuePair& qp = requester_.qp_;
  const Request& oldest = requester_.work_.front();
  return psn + 1 < oldest.end && response.payload_bytes == qp.mtu() &&
         wire::operation_of(response.opcode) != Operation::kAtomicAcknowledge &&
         qp.host().scatter(oldest.work.segments,
                           static_cast<std::uint32_t>((psn - oldest.first) * qp.mtu()),
                           response.data());
}

void Requester::SelectiveRecovery::catch_up(const Packet& response, Psn psn) {
  if (psn < std::min(requester_.unacknowledged_, window_.end())) {
    window_.fill({psn, psn + 1}, response);
  }
  while (!requester_.work_.empty() && take_next()) {
  }
  if (nak_ && nak_->psn <= requester_.unacknowledged_) {
    if (const Nak nak = *std::exchange(nak_, std::nullopt); nak.psn == requester_.unacknowledged_) {
      requester_.take_nak(nak.syndrome);
    }
  }
}

// False if the oldest PSN has yet to be answered.
bool Requester::SelectiveRecovery::take_next() {
  const Psn next = requester_.unacknowledged_;
  if (const Psn end = window_.move_to(next); end > next) {
    requester_.advance(std::min(end, requester_.work_.front().end));
    return true;
  }
  const std::optional<Packet> held = window_.release(next);
  return held && requester_.take_response(*held, next);
}

void Requester::SelectiveRecovery::take_selective_nak(const Packet& nak, Psn psn) {
  using namespace wire::selective_nak;
  for (wire::ConstBytes rest = nak.data(); rest.size() >= kRangeBytes;
       rest = rest.subspan(kRangeBytes)) {
    const Psn first = unwrap_psn(kFirstPsn.get(rest), psn);
    lost_requests_.add({first, std::min(first + kPackets.get(rest), requester_.next_)});
  }
}

void Requester::SelectiveRecovery::check_gaps() {
  const std::vector<PsnRange> lost = window_.take_overdue(SIZE_MAX);
  if (lost.empty()) {
    return;
  }
  if (requester_.peer_ == Peer::kSelective) {
    for (const PsnRange& range : lost) {
      lost_responses_.add({range.first, std::min(range.end, requester_.next_)});
    }
  } else {
    // Any repeated read makes such a responder discard the responses that follow it.
    clear();
    requester_.retry();
  }
  requester_.qp_.scheduler().wake(requester_.qp_);
}

std::optional<PsnRange> Requester::SelectiveRecovery::lowest_of(PsnRanges& lost) const {
  return lost.lowest_from(requester_.unacknowledged_);
}

Packet* Requester::SelectiveRecovery::next_repair() {
  if (const std::optional<PsnRange> lost = lowest_of(lost_responses_)) {
    const Request& request = requester_.work_[index_of(lost->first)];
    lost_responses_.remove_below(lost->end);
    return &ask_again(request, *lost);
  }
  while (const std::optional<PsnRange> lost = lowest_of(lost_requests_)) {
    if (Packet* packet = repeat_request(lost->first)) {
      return packet;
    }
  }
  return nullptr;
}

Packet* Requester::SelectiveRecovery::repeat_request(Psn psn) {
  Request& request = requester_.work_[index_of(psn)];
  lost_requests_.remove_below(request.fetches() ? request.end : psn + 1);
  if (request.fetches()) {
    // One packet asks for all of a read's PSNs.
    return psn == request.first ? &ask_again(request, {psn, request.end}) : nullptr;
  }
  requester_.qp_.turn.data_at = request.work.ready_at;
  Packet* const packet = requester_.cut_packet(request, psn);
  if (packet == nullptr) {
    request.work.defect = WorkStatus::kLocalProtection;
    requester_.go_back();
  }
  return packet;
}

Packet& Requester::SelectiveRecovery::ask_again(const Request& request, PsnRange range) {
  requester_.qp_.turn.data_at = request.work.ready_at;
  Packet& packet = requester_.ask(request, range);
  mark_selective(packet);
  return packet;
}

}  // namespace verbena::chip
