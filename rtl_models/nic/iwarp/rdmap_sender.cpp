#include "verbena/rtl_models/nic/iwarp/rdmap_sender.hpp"

namespace verbena::chip {
namespace {

// A read names one sink. With several buffers the first stands for them all.
Segment sink_of(const SendWork& read) {
  return read.segments.empty() ? Segment{} : read.segments.front();
}

}  // namespace

// The read must see the writes that came before it, and those may still be crossing the bus.
void RdmapSender::respond(ReadResponse response) {
  const pcie::HostBus& bus = resources_.bus;
  response.ready_at = bus.landing_time() + (bus.round_trip() - bus.latency());
  responses_.push_back(response);
}

// Null if none can go now.
RdmapSender::Request* RdmapSender::next_request() {
  using enum wire::rdmap::Operation;
  if (sent_ == requests_.size()) {
    std::optional<SendWork> work = host_.next_send();
    if (!work) {
      return nullptr;
    }
    MessageHeader header{kWrite, work->remote_key, work->remote_address};
    if (work->opcode == WorkOpcode::kSend) {
      header = {.operation = work->solicited ? kSendSolicited : kSend, .msn = ++sends_numbered_};
    } else if (work->opcode == WorkOpcode::kRead && most_reads_ > 0) {
      header = {.operation = kReadRequest, .msn = ++reads_numbered_};
    } else if (work->opcode != WorkOpcode::kWrite) {
      work->defect = WorkStatus::kLocalQpOperation;
    }
    requests_.push_back({std::move(*work), header});
  }
  Request& request = requests_[sent_];
  const bool waits = (request.work.fence && !reading_.empty()) ||
                     (request.header.operation == kReadRequest && reading_.size() >= most_reads_);
  return waits || request.work.defect != WorkStatus::kSuccess ? nullptr : &request;
}

// Requests and responses take turns, a whole message each.
RdmapSender::Fault RdmapSender::transmit(FpduWriter& writer) {
  while (writer.wants_more() && waits_until_ == kNever) {
    Request* const request = responses_turn_ && !responses_.empty() ? nullptr : next_request();
    responses_turn_ = request == nullptr;
    if (request != nullptr) {
      send_request(*request, writer);
    } else if (responses_.empty()) {
      break;
    } else if (const Fault fault = send_response(writer)) {
      return fault;
    }
  }
  return std::nullopt;
}

// Books the next burst once, and is true when that is in the NIC.
bool RdmapSender::has_fetched(Picoseconds ready_at, pcie::Transfer transfer) {
  const Picoseconds now = resources_.calendar.now();
  if (ready_at <= now && fetch_ends_at_ == kNever) {
    fetch_ends_at_ = resources_.bus.book_read(ready_at, transfer);
  }
  if (ready_at > now || fetch_ends_at_ > now) {
    waits_until_ = ready_at > now ? ready_at : fetch_ends_at_;
    return false;
  }
  fetch_ends_at_ = kNever;
  return true;
}

void RdmapSender::send_request(Request& request, FpduWriter& writer) {
  SendWork& work = request.work;
  const std::uint32_t offset = request.moved;
  const std::uint32_t bytes =
      work.opcode == WorkOpcode::kRead
          ? 0
          : std::min(work.length - offset, writer.burst_bytes(request.header.operation));
  if (!has_fetched(work.ready_at, {bytes, offset == 0 ? pcie::Transfer::kDescriptorBytes : 0})) {
    return;
  }
  if (work.opcode == WorkOpcode::kRead) {
    namespace fields = wire::rdmap::read_request;
    std::array<std::uint8_t, fields::kBytes> body{};
    fields::kSinkStag.set(body, sink_of(work).key);
    fields::kSinkOffset.set(body, sink_of(work).address);
    fields::kLength.set(body, work.length);
    fields::kSourceStag.set(body, work.remote_key);
    fields::kSourceOffset.set(body, work.remote_address);
    writer.write(request.header, 0, body, true);
    reading_.push_back(&request);
  } else {
    resources_.payload.resize(bytes);
    if (bytes > 0 && !host_.gather(work, offset, resources_.payload)) {
      work.defect = WorkStatus::kLocalProtection;
      return;
    }
    request.moved += bytes;
    writer.write(request.header, offset, resources_.payload, request.moved == work.length);
    if (request.moved < work.length) {
      return;
    }
  }
  request.end = writer.end();
  ++sent_;
  responses_turn_ = true;
}

RdmapSender::Fault RdmapSender::send_response(FpduWriter& writer) {
  ReadResponse& response = responses_.front();
  const Segment& source = response.source;
  const std::uint32_t offset = response.sent;
  const std::uint32_t bytes =
      std::min(source.length - offset, writer.burst_bytes(response.header.operation));
  if (!has_fetched(response.ready_at, {bytes})) {
    return std::nullopt;
  }
  resources_.payload.resize(bytes);
  // The region may have gone since the request was checked.
  if (bytes > 0 &&
      !host_.read(source.key, source.address + offset, resources_.payload, Access::kRemoteRead)) {
    return wire::rdmap::Cause::kInvalidSourceStag;
  }
  response.sent += bytes;
  writer.write(response.header, offset, resources_.payload, response.sent == source.length);
  if (response.sent == source.length) {
    responses_.pop_front();
    responses_turn_ = false;
  }
  return std::nullopt;
}

RdmapSender::Fault RdmapSender::place_response(const Segment& sink, wire::ConstBytes data,
                                               bool ends) {
  using enum wire::rdmap::Cause;
  if (reading_.empty()) {
    return kUnexpectedOpcode;
  }
  Request& read = *reading_.front();
  const Segment asked = sink_of(read.work);
  const std::uint32_t missing = read.work.length - read.moved;
  const auto fail = [&read](WorkStatus status, wire::rdmap::Cause cause) {
    read.work.defect = status;
    return cause;
  };
  if (!data.empty() && sink.key != asked.key) {
    return fail(WorkStatus::kBadResponse, kInvalidStag);
  }
  if ((!data.empty() && sink.address != asked.address + read.moved) || data.size() > missing ||
      (ends && data.size() != missing)) {
    return fail(WorkStatus::kBadResponse, kBounds);
  }
  if (!data.empty() && !host_.scatter(read.work.segments, read.moved, data)) {
    return fail(WorkStatus::kLocalProtection, kInvalidStag);
  }
  read.moved += sink.length;
  if (ends) {
    read.answered = true;
    reading_.pop_front();
  }
  return std::nullopt;
}

RdmapSender::Fault RdmapSender::complete(offload::Sequence acknowledged) {
  while (!requests_.empty()) {
    const Request& oldest = requests_.front();
    if (oldest.work.defect != WorkStatus::kSuccess) {
      retire(oldest.work.defect);
      return wire::rdmap::Cause::kLocalCatastrophe;
    }
    if (sent_ == 0 ||
        (oldest.work.opcode == WorkOpcode::kRead ? !oldest.answered : oldest.end > acknowledged)) {
      break;
    }
    retire(WorkStatus::kSuccess);
  }
  return std::nullopt;
}

// The ACK that comes with a Terminate covers the segment at fault, so it proves nothing.
void RdmapSender::blame(wire::ConstBytes header, WorkStatus status) {
  namespace ddp = wire::ddp;
  const auto sent_it = [header](const Request& request) {
    const MessageHeader& ours = request.header;
    if (ours.operation != wire::rdmap::kOpcode.get(header) ||
        is_tagged(ours.operation) != ddp::kTagged.get(header)) {
      return false;
    }
    return is_tagged(ours.operation)
               ? ours.stag == ddp::kStag.get(header) &&
                     ddp::kTaggedOffset.get(header) - ours.tagged_offset < request.moved
               : ours.msn == ddp::kMsn.get(header);
  };
  const auto culprit =
      ddp::has_header(header) ? std::ranges::find_if(requests_, sent_it) : requests_.begin();
  if (culprit == requests_.end()) {
    return;
  }
  bool delivered = true;
  for (auto earlier = culprit - requests_.begin(); earlier > 0; --earlier) {
    const Request& oldest = requests_.front();
    delivered = delivered && (oldest.work.opcode != WorkOpcode::kRead || oldest.answered);
    retire(delivered ? WorkStatus::kSuccess : WorkStatus::kFlushed);
  }
  retire(status);
}

void RdmapSender::flush() {
  while (!requests_.empty()) {
    retire(WorkStatus::kFlushed);
  }
}

void RdmapSender::retire(WorkStatus status) {
  if (!reading_.empty() && reading_.front() == &requests_.front()) {
    reading_.pop_front();
  }
  resources_.bus.book_write(resources_.calendar.now(),
                            {.control = pcie::Transfer::kDescriptorBytes});
  host_.send_done(requests_.front().work, status);
  requests_.pop_front();
  sent_ -= sent_ > 0 ? 1 : 0;
}

}  // namespace verbena::chip
