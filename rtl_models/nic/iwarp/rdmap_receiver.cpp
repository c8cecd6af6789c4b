#include "verbena/rtl_models/nic/iwarp/rdmap_receiver.hpp"

namespace verbena::chip {
namespace {

namespace ddp = wire::ddp;
namespace rdmap = wire::rdmap;
using rdmap::Cause;

// DDP checks a sink and RDMAP a source, and each has its own codes.
RdmapReceiver::Fault check_range(QueuePairHost& host, const Segment& range, Access access) {
  const bool is_sink = access == Access::kRemoteWrite;
  if (range.length == 0) {
    return std::nullopt;
  }
  if (range.length - 1 > ~range.address) {
    return is_sink ? Cause::kWraps : Cause::kSourceWraps;
  }
  switch (host.check_key(range, access)) {
    case KeyCheck::kUnknown:
      return is_sink ? Cause::kInvalidStag : Cause::kInvalidSourceStag;
    case KeyCheck::kOtherDomain:
      return is_sink ? Cause::kForeignStag : Cause::kForeignSourceStag;
    case KeyCheck::kOutOfBounds:
      return is_sink ? Cause::kBounds : Cause::kSourceBounds;
    case KeyCheck::kNotAllowed:
      return Cause::kAccessRights;
    case KeyCheck::kPassed:
      break;
  }
  return std::nullopt;
}

}  // namespace

RdmapReceiver::Fault RdmapReceiver::receive(wire::ConstBytes segment, offload::Tcb& block) {
  using enum rdmap::Operation;
  if (!ddp::has_header(segment)) {
    return Cause::kBrokenStream;
  }
  const bool tagged = ddp::kTagged.get(segment);
  const std::uint32_t version = block[regs::tcb::kDdpRdmapVersion];
  if (ddp::kVersion.get(segment) != version) {
    return tagged ? Cause::kTaggedVersion : Cause::kUntaggedVersion;
  }
  if (!tagged && ddp::kQueue.get(segment) > ddp::Queue::kTerminate) {
    return Cause::kInvalidQueue;
  }
  if (rdmap::kVersion.get(segment) != version) {
    return Cause::kRdmapVersion;
  }
  const rdmap::Operation operation = rdmap::kOpcode.get(segment);
  if (operation > kTerminate || tagged != is_tagged(operation) ||
      (!tagged && ddp::kQueue.get(segment) != queue_of(operation))) {
    return Cause::kUnexpectedOpcode;
  }
  switch (operation) {
    case kWrite:
    case kReadResponse:
      return receive_tagged(segment, block);
    case kReadRequest:
      return receive_read_request(segment, block);
    case kSend:
    case kSendSolicited:
      return receive_send(segment, block);
    case kTerminate:
      return std::nullopt;
    default:
      // Only windows and fast registrations can be invalidated, and iWARP QPs have none.
      return Cause::kCannotInvalidate;
  }
}

RdmapReceiver::Fault RdmapReceiver::receive_tagged(wire::ConstBytes segment,
                                                   const offload::Tcb& block) {
  const wire::ConstBytes data = segment.subspan(ddp::kTaggedBytes);
  const Segment sink{ddp::kTaggedOffset.get(segment), static_cast<std::uint32_t>(data.size()),
                     ddp::kStag.get(segment)};
  const bool ends = ddp::kLast.get(segment);
  if (rdmap::kOpcode.get(segment) == rdmap::Operation::kReadResponse) {
    return sender_.place_response(sink, data, ends);
  }
  // An empty segment's STag is not checked.
  if (data.empty()) {
    return std::nullopt;
  }
  if (const Fault fault = check_range(host_, sink, Access::kRemoteWrite)) {
    return fault;
  }
  if (!block.has(regs::tcb::kInbWritePerm)) {
    return Cause::kAccessRights;
  }
  return host_.write(sink.key, sink.address, data, Access::kRemoteWrite, ends)
             ? Fault()
             : Cause::kInvalidStag;
}

RdmapReceiver::Fault RdmapReceiver::receive_send(wire::ConstBytes segment, offload::Tcb& block) {
  constexpr regs::tcb::Field kLowBits = regs::tcb::kRqMsn;
  const wire::ConstBytes data = segment.subspan(ddp::kUntaggedBytes);
  send_msn_ = (send_msn_ & ~kLowBits.largest()) | block[kLowBits];
  if (ddp::kMsn.get(segment) != send_msn_) {
    return Cause::kInvalidMsn;
  }
  if (!buffer_) {
    buffer_ = host_.next_receive();
  }
  // iWARP has no RNR retry, so this ends the connection.
  if (!buffer_) {
    return Cause::kNoBuffer;
  }
  if (ddp::kMessageOffset.get(segment) != placed_) {
    return Cause::kInvalidOffset;
  }
  if (placed_ + data.size() > std::min<std::uint64_t>(buffer_->length, kMaxMessageBytes)) {
    end_receive({.status = WorkStatus::kLocalLength});
    return Cause::kTooLong;
  }
  if (!data.empty() && !host_.scatter(buffer_->segments, placed_, data)) {
    end_receive({.status = WorkStatus::kLocalProtection});
    return Cause::kLocalCatastrophe;
  }
  placed_ += static_cast<std::uint32_t>(data.size());
  if (ddp::kLast.get(segment)) {
    block.set(kLowBits, ++send_msn_ & kLowBits.largest());
    end_receive({.bytes = placed_,
                 .solicited = rdmap::kOpcode.get(segment) == rdmap::Operation::kSendSolicited});
  }
  return std::nullopt;
}

RdmapReceiver::Fault RdmapReceiver::receive_read_request(wire::ConstBytes segment,
                                                         const offload::Tcb& block) {
  namespace fields = rdmap::read_request;
  const wire::ConstBytes body = segment.subspan(ddp::kUntaggedBytes);
  if (ddp::kMsn.get(segment) != read_msn_++) {
    return Cause::kInvalidMsn;
  }
  if (ddp::kMessageOffset.get(segment) != 0) {
    return Cause::kInvalidOffset;
  }
  if (body.size() != fields::kBytes || !ddp::kLast.get(segment)) {
    return body.size() > fields::kBytes ? Cause::kTooLong : Cause::kBrokenStream;
  }
  if (sender_.responses_owed() >= most_reads_) {
    return Cause::kNoBuffer;
  }
  const Segment source{fields::kSourceOffset.get(body), fields::kLength.get(body),
                       fields::kSourceStag.get(body)};
  if (const Fault fault = check_range(host_, source, Access::kRemoteRead)) {
    return fault;
  }
  // An empty read is always answered (RFC 5040, 5.2.1). It may be the initiator's RTR.
  if (source.length > 0 && !block.has(regs::tcb::kInbReadPerm)) {
    return Cause::kAccessRights;
  }
  sender_.respond({{rdmap::Operation::kReadResponse, fields::kSinkStag.get(body),
                    fields::kSinkOffset.get(body)},
                   source});
  return std::nullopt;
}

void RdmapReceiver::end_receive(const Reception& reception) {
  if (buffer_) {
    host_.receive_done(*buffer_, reception);
  }
  buffer_.reset();
  placed_ = 0;
}

void RdmapReceiver::flush() {
  end_receive({.status = WorkStatus::kFlushed});
}

}  // namespace verbena::chip
