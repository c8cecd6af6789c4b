#include "verbena/rtl_models/nic/host_bus/work_queues.hpp"

#include <algorithm>
#include <utility>

namespace verbena::chip {

using Purpose = HostMemory::Purpose;

WorkQueues::WorkQueues(QueueResources& resources, Setup setup)
    : resources_(resources),
      setup_(std::move(setup)),
      memory_(resources.keys, user()),
      sends_(setup_.send_ring) {}

void WorkQueues::discard_work() {
  sends_.discard_all();
  if (!shares_receive_queue()) {
    setup_.receives->ring.discard_all();
  }
  open_receive_.reset();
  burst_.discard();
  failed_ = false;
}

void WorkQueues::flush_abandoned_work() {
  sends_.rewind();
  sends_.refresh();
  rung_at_ = kNever;
  counted_doorbells_.clear();
  is_counting_ = false;
  while (const std::optional<SendWork> work = next_send()) {
    send_done(*work, WorkStatus::kFlushed);
  }
  if (open_receive_) {
    receive_done({.id = *open_receive_}, {.status = WorkStatus::kFlushed});
  }
  if (!shares_receive_queue()) {
    // Counted first, as the program may answer each completion with a new receive.
    WorkRing& receives = setup_.receives->ring;
    receives.refresh();
    for (std::uint32_t left = receives.waiting(); left > 0; --left) {
      if (const std::optional<ReceiveWork> work = next_receive()) {
        receive_done(*work, {.status = WorkStatus::kFlushed});
      }
    }
  }
}

void WorkQueues::doorbell_rung(std::uint32_t requests) {
  // More doorbells than the ring has slots cannot all be for requests.
  if (requests == 0 || counted_doorbells_.size() > setup_.send_ring.place.capacity()) {
    rung_at_ = std::min(rung_at_, resources_.calendar.now());
  } else {
    counted_doorbells_.push_back({resources_.calendar.now(), requests});
  }
}

void WorkQueues::refresh_sends() {
  if (!sends_.refresh()) {
    resources_.report_overrun(setup_.number);
  }
}

// Takes up the doorbell that announced the next request.
bool WorkQueues::may_fetch() {
  const Picoseconds delay = resources_.function.bus().request_delay();
  if (!counted_doorbells_.empty()) {
    is_counting_ = true;
    if (sends_.waiting() == 0) {
      refresh_sends();
    }
    if (sends_.waiting() > 0) {
      CountedDoorbell& oldest = counted_doorbells_.front();
      fetched_at_ = oldest.time + delay;
      if (--oldest.requests == 0) {
        counted_doorbells_.pop_front();
      }
      return true;
    }
    counted_doorbells_.clear();
  }
  if (rung_at_ != kNever && (is_counting_ || sends_.waiting() == 0)) {
    is_counting_ = false;
    fetched_at_ = std::exchange(rung_at_, kNever) + delay;
    refresh_sends();
  }
  return !is_counting_;
}

std::optional<SendWork> WorkQueues::next_send() {
  const wire::ConstBytes slot = may_fetch() ? sends_.fetch() : wire::ConstBytes();
  if (slot.empty()) {
    return std::nullopt;
  }
  auto [work, handle] = parse_send(slot, setup_.type);
  work.signaled = work.signaled || setup_.signal_all;
  // Inline data comes with the request, and a read or an atomic has none to send.
  const bool gathers = !work.segments.empty() && !has_own_response(work.opcode);
  work.ready_at = fetched_at_ + (gathers ? resources_.function.bus().round_trip() : Picoseconds{});
  if (setup_.type == QpType::kUd) {
    const auto found = resources_.addresses.find(handle);
    if (found != resources_.addresses.end() && found->second.domain == setup_.domain) {
      work.to = found->second.path;
    } else {
      work.defect = WorkStatus::kLocalQpOperation;
    }
  }
  return std::move(work);
}

void WorkQueues::send_done(const SendWork& work, WorkStatus status) {
  const bool failed = status != WorkStatus::kSuccess;
  sends_.retire();
  // Before the completion, on seeing which a program may post into this slot.
  if (work.signaled || failed || sends_.all_retired()) {
    sends_.publish();
  }
  if (work.signaled || failed) {
    complete(*setup_.send_cq, completion_of(qpn(), work, status), failed, Purpose::kSendCompletion,
             landing(setup_.type == QpType::kRc));
  }
}

// Posting a receive rings no doorbell, so the index is read whenever it might matter.
std::optional<ReceiveWork> WorkQueues::next_receive() {
  ReceiveQueue& queue = *setup_.receives;
  if (queue.ring.waiting() <= queue.limit && !queue.ring.refresh()) {
    resources_.report_overrun(shares_receive_queue() ? queue.srq : setup_.number);
  }
  const wire::ConstBytes slot = queue.ring.fetch();
  if (slot.empty()) {
    return std::nullopt;
  }
  queue.ring.retire();
  queue.ring.publish();
  if (queue.ring.waiting() < queue.limit) {
    queue.limit = 0;
    resources_.raise(queue.srq, AsyncEvent::kSrqLimitReached);
  }
  ReceiveWork work = parse_receive(slot);
  open_receive_ = work.id;
  return work;
}

void WorkQueues::receive_done(const ReceiveWork& work, const Reception& reception) {
  open_receive_.reset();
  complete(*setup_.receive_cq, completion_of(qpn(), work, reception),
           reception.solicited || reception.status != WorkStatus::kSuccess,
           Purpose::kReceiveCompletion, landing(true));
}

// An InfiniBand packet has crossed the bus by the time that it is executed; see PostedWrites.
Landing WorkQueues::landing(bool follows_packet) const {
  if (follows_packet && setup_.type != QpType::kIwarp) {
    return {.qp = setup_.number};
  }
  return {resources_.function.bus().landing_time(), setup_.number};
}

void WorkQueues::complete(CompletionQueue& cq, const CompletionEntry& entry, bool solicited,
                          Purpose purpose, const Landing& landing) {
  using enum CompletionQueue::Result;
  const CompletionQueue::Result result =
      cq.add(entry, solicited, purpose, resources_.calendar.now(), landing);
  if (result == kNotify) {
    resources_.notify(cq);
  } else if (result == kOverrun) {
    resources_.report_overrun(cq.number());
    resources_.raise(cq.number(), AsyncEvent::kCqError);
  }
  if (result == kOverrun || result == kLost) {
    fail();
  }
}

void WorkQueues::fail() {
  if (!std::exchange(failed_, true)) {
    raise(AsyncEvent::kQpFatal);
    resources_.fail(setup_.number);
  }
}

bool WorkQueues::gather(const SendWork& work, std::uint32_t offset, wire::Bytes data) {
  if (work.inline_data.empty()) {
    return memory_.read(work.segments, offset, data, ProtectedMemory::kLocalRead);
  }
  if (offset + data.size() > work.inline_data.size()) {
    return false;
  }
  std::copy_n(work.inline_data.begin() + offset, data.size(), data.begin());
  return true;
}

bool WorkQueues::scatter(std::span<const Segment> segments, std::uint32_t offset,
                         wire::ConstBytes data) {
  return memory_.write(segments, offset, data, Access::kLocalWrite, Purpose::kOther, landing(true));
}

WorkStatus WorkQueues::run_local(const SendWork& work) {
  if (work.opcode == WorkOpcode::kLocalInvalidate) {
    return invalidate(work.remote_key) ? WorkStatus::kSuccess : WorkStatus::kLocalQpOperation;
  }
  return resources_.keys.bind(user(), entries::load<entries::WindowOperands>(work.inline_data))
             ? WorkStatus::kSuccess
             : WorkStatus::kWindowBind;
}

bool WorkQueues::permits(const Segment& range, Access access) {
  return memory_.permits(range, access);
}

bool WorkQueues::read(MemoryKey key, std::uint64_t address, wire::Bytes data, Access access) {
  const Segment range{address, static_cast<std::uint32_t>(data.size()), key};
  return memory_.read({&range, 1}, 0, data, access);
}

bool WorkQueues::write(MemoryKey key, std::uint64_t address, wire::ConstBytes data, Access access,
                       bool ends_request) {
  const Segment range{address, static_cast<std::uint32_t>(data.size()), key};
  if (setup_.type == QpType::kRc) {
    return burst_.write(range, data, access, ends_request);
  }
  return memory_.write({&range, 1}, 0, data, access,
                       ends_request ? Purpose::kRemoteWrite : Purpose::kOther, landing(true));
}

}  // namespace verbena::chip
