#include "verbena/rtl_models/transport/early_requests.hpp"

#include <utility>

#include "verbena/firmware/wire/selective_nak.hpp"
#include "verbena/rtl_models/transport/queue_pair.hpp"

namespace verbena::chip {

using sim::Packet;

void Responder::EarlyRequests::clear() {
  window_.clear();
  owes_ack_ = owes_check_ = false;
}

bool Responder::EarlyRequests::take(const Packet& request) {
  const Psn expected = responder_.sequence_.expected;
  const Psn psn = unwrap_psn(request.psn, expected);
  const Psn limit = expected + ReorderWindow::kPackets;
  window_.add_gap({expected, std::min(psn, limit)});
  if (psn >= limit || !window_.fill({psn, psn + responder_.psns_of(request)}, request)) {
    return false;
  }
  if (place(request, psn)) {
    owes_ack_ = owes_ack_ || request.ack_request;
  } else {
    window_.hold(psn, request);
  }
  return true;
}

// A middle packet has no RETH. Its address follows from its PSN once the first packet has come.
bool Responder::EarlyRequests::place(const Packet& request, Psn psn) {
  const QueuePair& qp = responder_.qp_;
  const Segment& target = responder_.target_;
  const std::uint64_t offset =
      responder_.received_ + (psn - responder_.sequence_.expected) * qp.mtu();
  return responder_.message_ == Message::kWrite &&
         wire::operation_of(request.opcode) == wire::Operation::kWriteMiddle &&
         request.payload_bytes == qp.mtu() && offset + qp.mtu() < target.length &&
         qp.host().write(target.key, target.address + offset, request.data(), Access::kRemoteWrite,
                         false);
}

void Responder::EarlyRequests::catch_up(const Packet& request, Psn psn) {
  const Psn& expected = responder_.sequence_.expected;
  if (psn >= window_.end()) {
    return;
  }
  window_.fill({psn, expected}, request);
  for (;;) {
    pass_placed(window_.move_to(expected));
    const Psn next = expected;
    const std::optional<Packet> held = window_.release(next);
    if (!held) {
      return;
    }
    if (!responder_.execute_in_turn(*held)) {
      // After an RNR NAK the requester sends it again, and that copy is executed.
      return responder_.doomed_ ? clear() : window_.hold(next, *held);
    }
  }
}

void Responder::EarlyRequests::pass_placed(Psn end) {
  Sequence& sequence = responder_.sequence_;
  if (const auto packets = static_cast<std::uint32_t>(end - sequence.expected); packets > 0) {
    responder_.received_ += packets * responder_.qp_.mtu();
    sequence.advance(packets, false);
    if (std::exchange(owes_ack_, false)) {
      responder_.acknowledge(wrap_psn(end - 1), wire::Syndrome::kAck);
    }
  }
}

void Responder::EarlyRequests::responses_left() {
  if (std::exchange(owes_check_, false)) {
    check_gaps();
  }
}

void Responder::EarlyRequests::check_gaps() {
  namespace nak = wire::selective_nak;
  // A NAK acknowledges all before its PSN, so it must not overtake the response to a read.
  if (!responder_.responses_.empty() || responder_.read_leaving_) {
    owes_check_ = true;
    return;
  }
  const std::vector<PsnRange> lost = window_.take_overdue(nak::kMaxRanges);
  // After an RNR NAK the requester goes back anyway.
  if (lost.empty() || responder_.sequence_.nak_sent) {
    return;
  }
  const std::size_t size = lost.size() * nak::kRangeBytes;
  auto payload = std::make_shared<std::uint8_t[]>(size);
  wire::Bytes rest(payload.get(), size);
  for (const PsnRange& range : lost) {
    nak::kFirstPsn.set(rest, wrap_psn(range.first));
    nak::kPackets.set(rest, static_cast<std::uint32_t>(range.end - range.first));
    rest = rest.subspan(nak::kRangeBytes);
  }
  responder_.send_selective_nak(std::move(payload), static_cast<std::uint32_t>(size));
}

}  // namespace verbena::chip
