#include "verbena/rtl_models/pcie/submission_queue.hpp"

#include <utility>

namespace verbena::pcie {

void SubmissionQueue::restarted() {
  ++restarts_;
  fetchable_ = 0;
  entry_ready_at_ = kNever;
}

void SubmissionQueue::doorbell_rung() {
  sim::Calendar& calendar = function_.calendar;
  calendar.at<&SubmissionQueue::round_trip_ended>(calendar.now() + function_.bus.round_trip(), this,
                                                  Announcement{restarts_, host_position_});
}

void SubmissionQueue::round_trip_ended(Announcement announcement) {
  if (announcement.restart == restarts_) {
    fetchable_ = announcement.position;
    fetchable_at_ = function_.calendar.now();
    serve();
  }
}

void SubmissionQueue::resume() {
  if (position_ != fetchable_ || entry_ready_at_ != kNever) {
    serve_at(function_.calendar.now());
  }
}

void SubmissionQueue::serve_at(Picoseconds time) {
  if (!std::exchange(serves_soon_, true)) {
    function_.calendar.at<&SubmissionQueue::timer_expired>(time, this);
  }
}

void SubmissionQueue::timer_expired() {
  serves_soon_ = false;
  serve();
}

void SubmissionQueue::serve() {
  const std::uint32_t before = position_;
  while (is_enabled() && function_.dma.is_bus_master() &&
         (entry_ready_at_ != kNever || position_ != fetchable_) && consumer_.has_room(id())) {
    if (entry_ready_at_ == kNever && !fetch_entry()) {
      continue;
    }
    if (entry_ready_at_ > function_.calendar.now()) {
      serve_at(entry_ready_at_);
      break;
    }
    entry_ready_at_ = kNever;
    if (!consumer_.take(id(), entry_, body_)) {
      function_.errors.report(entries::Error::kBadEntry, raw(id()), entry_position_);
    }
  }
  if (position_ != before) {
    publish_position(HostMemory::Purpose::kOther);
  }
}

bool SubmissionQueue::fetch_entry() {
  std::array<std::uint8_t, kEntryBytes> header{};
  if (!read_ring(position_, header)) {
    return false;
  }
  entry_ = entries::load<entries::Entry>(header);
  entry_position_ = position_;
  if (entry_.length > std::min(kLongestBody, fetchable_ - position_ - kEntryBytes)) {
    position_ = fetchable_;
    function_.errors.report(entries::Error::kBadEntry, raw(id()), entry_position_);
    return false;
  }
  body_.resize(entry_.length);
  if (!read_ring(position_ + kEntryBytes, body_)) {
    return false;
  }
  position_ += entries::bytes_in_ring(entry_);
  const std::uint32_t payload = consumer_.payload_in(id(), body_);
  entry_ready_at_ =
      function_.bus.book_read(fetchable_at_, {payload, kEntryBytes + entry_.length - payload});
  if ((entry_.flags & raw(entries::EntryFlag::kInterrupt)) != 0) {
    function_.calendar.at<&SubmissionQueue::send_interrupt>(
        function_.calendar.now() + function_.bus.latency(), this, restarts_);
  }
  return true;
}

void SubmissionQueue::send_interrupt(std::uint32_t restart) {
  if (restart == restarts_) {
    interrupt();
  }
}

}  // namespace verbena::pcie
