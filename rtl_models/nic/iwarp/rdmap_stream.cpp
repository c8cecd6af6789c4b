#include "verbena/rtl_models/nic/iwarp/rdmap_stream.hpp"

namespace verbena::chip {
namespace {

// What a requester is told, in the terms that InfiniBand has for the same faults.
WorkStatus status_for(wire::rdmap::Cause cause) {
  if (wire::rdmap::is_access_fault(cause)) {
    return WorkStatus::kRemoteAccess;
  }
  return wire::rdmap::is_invalid_request(cause) ? WorkStatus::kRemoteInvalidRequest
                                                : WorkStatus::kRemoteOperation;
}

}  // namespace

RdmapStream::RdmapStream(IwarpResources& resources, QueuePairHost& host, Tid tid,
                         const offload::UpperLayer::Binding& binding)
    : resources_(resources),
      tid_(tid),
      sender_(resources, host, binding.ord),
      receiver_(host, sender_, binding.ird),
      position_(resources.tcp.read(tid).next_to_read().value) {
  resources.tcp.set_field(tid, regs::tcb::kRqMsn, 1);
}

std::optional<RdmapStream::Termination> RdmapStream::step(bool may_send) {
  reopen_window(false);
  offload::Tcb block = resources_.tcp.read(tid_);
  if (block.readable() > 0 && !block.has(regs::tcb::kRxQuiesce)) {
    if (const auto end = receive(block)) {
      return end;
    }
    block = resources_.tcp.read(tid_);
  }
  RdmapSender::Fault fault;
  sender_.stop_waiting();
  // A responder may send nothing before the initiator has (RFC 5044, 7.1.2). So that it need not
  // wait for the program, an initiator opens with an empty write.
  const bool is_initiator = block.has(regs::tcb::kActiveOpen);
  if (may_send && (is_initiator || fpdus_taken_ > 0)) {
    FpduWriter writer(resources_, tid_, block);
    if (is_initiator && !std::exchange(greeted_, true)) {
      writer.write({wire::rdmap::Operation::kWrite}, 0, {}, true);
    }
    fault = sender_.transmit(writer);
  }
  if (!fault) {
    fault = sender_.complete(block.snd_una());
  }
  return fault ? std::optional(terminate(*fault)) : std::nullopt;
}

std::optional<RdmapStream::Termination> RdmapStream::receive(offload::Tcb& block) {
  offload::TcpEngine& tcp = resources_.tcp;
  const std::uint32_t msn = block[regs::tcb::kRqMsn];
  const std::uint32_t taken = block.readable();
  arrived_.resize(arrived_.size() + taken);
  tcp.take(tid_, std::span(arrived_).last(taken));
  const Picoseconds written_at = resources_.bus.book_write(resources_.calendar.now(), {taken});

  MpaFramer framer(block.has(regs::tcb::kCrcEnable) ? &resources_.crc : nullptr,
                   block.has(regs::tcb::kMarkerEnableRx), position_ - block[regs::tcb::kIrsUlp]);
  wire::ConstBytes rest = arrived_;
  bool message_ended = false;
  while (const auto fpdu = framer.unframe(rest, resources_.payload)) {
    const wire::ConstBytes segment = fpdu->ulpdu;
    if (!block.has(regs::tcb::kRdmaError)) {
      if (fpdu->fault) {
        return terminate(*fpdu->fault);
      }
      if (const auto fault = receiver_.receive(segment, block)) {
        return terminate(*fault, segment);
      }
      if (wire::rdmap::kOpcode.get(segment) == wire::rdmap::Operation::kTerminate) {
        return take_terminate(segment.subspan(wire::ddp::kUntaggedBytes));
      }
      message_ended = message_ended || wire::ddp::kLast.get(segment);
    }
    ++fpdus_taken_;
    position_ += static_cast<std::uint32_t>(fpdu->bytes);
    rest = rest.subspan(fpdu->bytes);
  }
  arrived_.erase(arrived_.begin(), arrived_.end() - std::ssize(rest));
  if (block[regs::tcb::kRqMsn] != msn) {
    tcp.set_field(tid_, regs::tcb::kRqMsn, block[regs::tcb::kRqMsn]);
  }
  if (!block.has(regs::tcb::kRxFlowControlDisable)) {
    unwritten_.push_back({written_at, taken});
  }
  // The peer's completion waits for this ACK.
  reopen_window(message_ended);
  return std::nullopt;
}

void RdmapStream::reopen_window(bool force_ack) {
  std::uint32_t credits = 0;
  for (; !unwritten_.empty() && unwritten_.front().until <= resources_.calendar.now();
       unwritten_.pop_front()) {
    credits += unwritten_.front().bytes;
  }
  if (credits > 0 || force_ack) {
    resources_.tcp.return_credits(tid_, credits, force_ack);
  }
}

Picoseconds RdmapStream::next_due() const {
  return std::min(sender_.waits_until(), unwritten_.empty() ? kNever : unwritten_.front().until);
}

RdmapStream::Termination RdmapStream::take_terminate(wire::ConstBytes body) {
  namespace fields = wire::rdmap::terminate;
  resources_.tcp.set_field(tid_, regs::tcb::kRdmaError, 1);
  const wire::rdmap::Cause cause = body.size() >= fields::kControlBytes
                                       ? fields::kCause.get(body)
                                       : wire::rdmap::Cause::kBrokenStream;
  const bool has_header = body.size() > fields::kHeadersOffset && fields::kHasDdpHeader.get(body);
  sender_.blame(has_header ? body.subspan(fields::kHeadersOffset) : wire::ConstBytes(),
                status_for(cause));
  return {cause, false};
}

RdmapStream::Termination RdmapStream::terminate(wire::rdmap::Cause cause,
                                                wire::ConstBytes segment) {
  namespace ddp = wire::ddp;
  namespace fields = wire::rdmap::terminate;
  constexpr std::size_t kRequestBytes = ddp::kUntaggedBytes + wire::rdmap::read_request::kBytes;
  std::vector<std::uint8_t> body(fields::kControlBytes);
  fields::kCause.set(body, cause);
  if (ddp::has_header(segment)) {
    const bool is_read = segment.size() == kRequestBytes && !ddp::kTagged.get(segment) &&
                         wire::rdmap::kOpcode.get(segment) == wire::rdmap::Operation::kReadRequest;
    const wire::ConstBytes headers = is_read ? segment : segment.first(ddp::header_bytes(segment));
    body.resize(fields::kHeadersOffset + headers.size());
    fields::kHasLength.set(body, true);
    fields::kHasDdpHeader.set(body, true);
    fields::kHasReadRequest.set(body, is_read);
    fields::kSegmentLength.set(body, static_cast<std::uint32_t>(segment.size()));
    std::ranges::copy(headers, body.begin() + fields::kHeadersOffset);
  }
  resources_.tcp.set_field(tid_, regs::tcb::kRdmaError, 1);
  const offload::Tcb block = resources_.tcp.read(tid_);
  FpduWriter(resources_, tid_, block)
      .write({.operation = wire::rdmap::Operation::kTerminate, .msn = 1}, 0, body, true);
  if (cause != wire::rdmap::Cause::kLocalCatastrophe) {
    sender_.complete(block.snd_una());
  }
  return {cause, true};
}

void RdmapStream::flush() {
  sender_.flush();
  receiver_.flush();
}

}  // namespace verbena::chip
