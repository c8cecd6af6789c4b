#include "verbena/rtl_models/nic/host_bus/rings.hpp"

#include <algorithm>
#include <bit>

namespace verbena::chip {
namespace {

using IndexBytes = std::array<std::uint8_t, 4>;

// Slots are read several at a time, as a DMA costs much the same up to here.
constexpr std::uint32_t kBurstBytes = 4096;

}  // namespace

std::uint64_t HostRing::slot_address(std::uint32_t index) const {
  return place.address + entries::kBytesOf<entries::RingHeader> +
         std::uint64_t{index} * place.slot_bytes();
}

void HostRing::read_index(std::uint32_t offset, std::uint32_t& index) const {
  if (IndexBytes bytes; window.read(place.address + offset, bytes)) {
    index = std::bit_cast<std::uint32_t>(bytes) & place.capacity();
  }
}

void HostRing::write_index(std::uint32_t offset, std::uint32_t index, DmaWindow::Purpose purpose,
                           const Landing& landing) const {
  window.write(place.address + offset, std::bit_cast<IndexBytes>(index), purpose, landing);
}

bool HostRing::move_to(const RingPlace& other, std::uint32_t first, std::uint32_t count) {
  if (count > other.capacity() || other.log2_slot_bytes != place.log2_slot_bytes) {
    return false;
  }
  const HostRing moved{window, other};
  std::vector<std::uint8_t> slot(place.slot_bytes());
  for (std::uint32_t index = 0; index < count; ++index) {
    if (!window.read(slot_address((first + index) & place.capacity()), slot) ||
        !window.write(moved.slot_address(index), slot, DmaWindow::Purpose::kOther, {})) {
      return false;
    }
  }
  place = other;
  write_index(entries::Layout<entries::RingHeader>::kProducerOffset, count,
              DmaWindow::Purpose::kOther);
  return true;
}

bool WorkRing::move_to(const RingPlace& place) {
  refresh();
  const std::uint32_t count = waiting();
  if (!ring_.move_to(place, fetched_, count)) {
    return false;
  }
  posted_ = count;
  retired_ = 0;
  rewind();
  return true;
}

bool WorkRing::refresh() {
  const auto in_use = [this] { return (posted_ - retired_) & ring_.place.capacity(); };
  const std::uint32_t before = in_use();
  const std::uint32_t posted = posted_;
  ring_.read_index(entries::Layout<entries::RingHeader>::kProducerOffset, posted_);
  if (in_use() < before) {
    posted_ = posted;
    return false;
  }
  return true;
}

wire::ConstBytes WorkRing::fetch() {
  if (waiting() == 0) {
    return {};
  }
  const std::uint32_t slot_bytes = ring_.place.slot_bytes();
  if (unread_.empty()) {
    const std::uint32_t before_wrap = ring_.place.capacity() + 1 - fetched_;
    const std::size_t slots =
        std::min({waiting(), before_wrap, std::max(kBurstBytes / slot_bytes, 1U)});
    burst_.resize(slots * slot_bytes);
    if (!ring_.window.read(ring_.slot_address(fetched_), burst_)) {
      return {};
    }
    unread_ = burst_;
  }
  const wire::ConstBytes slot = unread_.first(slot_bytes);
  unread_ = unread_.subspan(slot_bytes);
  fetched_ = (fetched_ + 1) & ring_.place.capacity();
  return slot;
}

void WorkRing::publish() const {
  ring_.write_index(entries::Layout<entries::RingHeader>::kConsumerOffset, retired_,
                    DmaWindow::Purpose::kOther);
}

void WorkRing::discard_all() {
  ring_.read_index(entries::Layout<entries::RingHeader>::kProducerOffset, posted_);
  fetched_ = retired_ = posted_;
  unread_ = {};
  publish();
}

bool CompletionQueue::move_to(const RingPlace& place) {
  ring_.read_index(entries::Layout<entries::RingHeader>::kConsumerOffset, polled_);
  const std::uint32_t count = (written_ - polled_) & ring_.place.capacity();
  if (!ring_.move_to(place, polled_, count)) {
    return false;
  }
  written_ = count;
  polled_ = 0;
  return true;
}

bool CompletionQueue::arm(bool solicited_only, Picoseconds asked_at) {
  if ((solicited_only ? quiet_solicited_at_ : quiet_at_) >= asked_at) {
    arming_ = Arming::kNone;
    quiet_at_ = quiet_solicited_at_ = kLongAgo;
    return true;
  }
  arming_ = std::max(arming_, solicited_only ? Arming::kSolicited : Arming::kAny);
  return false;
}

CompletionQueue::Result CompletionQueue::add(wire::ConstBytes entry, bool solicited,
                                             DmaWindow::Purpose purpose, Picoseconds now,
                                             Landing landing) {
  if (overrun_) {
    return Result::kLost;
  }
  const std::uint32_t next = (written_ + 1) & ring_.place.capacity();
  if (next == polled_) {
    ring_.read_index(entries::Layout<entries::RingHeader>::kConsumerOffset, polled_);
  }
  if (next == polled_) {
    overrun_ = true;
    return Result::kOverrun;
  }
  // An entry must not overtake one that is still crossing the bus.
  if (landing.time || posted_until_ >= now) {
    landing.time = posted_until_ = ring_.window.landing_of(landing.time.value_or(now));
  }
  latest_at_ = landing.time.value_or(now);
  ring_.window.write(ring_.slot_address(written_), entry, DmaWindow::Purpose::kOther, landing);
  written_ = next;
  ring_.write_index(entries::Layout<entries::RingHeader>::kProducerOffset, written_, purpose,
                    landing);
  if (arming_ < (solicited ? Arming::kSolicited : Arming::kAny)) {
    quiet_at_ = latest_at_;
    quiet_solicited_at_ = solicited ? latest_at_ : quiet_solicited_at_;
    return Result::kQuiet;
  }
  arming_ = Arming::kNone;
  return Result::kNotify;
}

}  // namespace verbena::chip
