#include "verbena/rtl_models/pcie/delivery_queue.hpp"

#include <utility>

namespace verbena::pcie {

Picoseconds DeliveryQueue::book(std::uint32_t body_bytes, std::uint32_t payload) const {
  const Transfer transfer{payload, kEntryBytes + body_bytes - std::min(payload, body_bytes)};
  return function_.bus.book_write(function_.calendar.now(), transfer) + function_.bus.latency();
}

void DeliveryQueue::offer(const entries::Entry& entry, wire::ConstBytes body,
                          Picoseconds earliest) {
  if (is_full()) {
    return drop_entry();
  }
  waiting_.push_back(
      {std::max(earliest, book(entry.length, 0)), entry, {body.begin(), body.end()}});
  schedule();
}

wire::Bytes DeliveryQueue::add(const entries::Entry& entry, std::uint32_t payload) {
  waiting_.push_back({book(entry.length, payload), entry, std::vector<std::uint8_t>(entry.length)});
  schedule();
  return waiting_.back().body;
}

void DeliveryQueue::fill(Message& place, wire::ConstBytes body) {
  place.entry.length = static_cast<std::uint32_t>(body.size());
  place.body.assign(body.begin(), body.end());
  place.lands_at = body.empty() ? function_.calendar.now() : book(place.entry.length, 0);
  schedule();
}

void DeliveryQueue::reset() {
  waiting_.clear();
  has_reported_overrun_ = false;
  reset_registers();
}

void DeliveryQueue::drop_entry() {
  if (!std::exchange(has_reported_overrun_, true)) {
    function_.errors.report(entries::Error::kQueueOverrun, raw(id()), position_);
  }
}

// True also if it is to be dropped.
bool DeliveryQueue::can_go(const Message& message) const {
  const std::uint32_t bytes = entries::bytes_in_ring(message.entry);
  return message.lands_at != kNever && function_.dma.is_bus_master() &&
         (!is_enabled() || message.body.empty() || bytes > ring_bytes() ||
          position_ + bytes - host_position_ <= ring_bytes());
}

void DeliveryQueue::schedule() {
  if (!lands_soon_ && !waiting_.empty() && can_go(waiting_.front())) {
    lands_soon_ = true;
    function_.calendar.at<&DeliveryQueue::timer_expired>(
        std::max(waiting_.front().lands_at, function_.calendar.now()), this);
  }
}

void DeliveryQueue::timer_expired() {
  land(function_.calendar.now());
  lands_soon_ = false;
  schedule();
}

void DeliveryQueue::land(Picoseconds time) {
  const bool was_full = is_full();
  const std::uint32_t before = position_;
  for (; !waiting_.empty() && waiting_.front().lands_at <= time && can_go(waiting_.front());
       waiting_.pop_front()) {
    const auto& [lands_at, entry, body] = waiting_.front();
    if (!is_enabled() || body.empty()) {
      continue;
    }
    if (entries::bytes_in_ring(entry) > ring_bytes()) {
      drop_entry();
    } else if (write_ring(position_, entries::encode(entry)) &&
               write_ring(position_ + kEntryBytes, body)) {
      position_ += entries::bytes_in_ring(entry);
    }
  }
  if (position_ != before && publish_position(HostMemory::Purpose::kReceiveCompletion)) {
    has_reported_overrun_ = false;
    interrupt();
  }
  if (was_full && !is_full() && feeder_ != nullptr) {
    feeder_->resume();
  }
}

}  // namespace verbena::pcie
