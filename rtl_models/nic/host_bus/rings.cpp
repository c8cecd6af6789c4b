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
  return place.address + RingPlace::kSlotsOffset + std::uint64_t{index} * place.slot_bytes();
}

void HostRing::read_index(std::uint32_t offset, std::uint32_t& index) const {
  if (IndexBytes bytes; window->read(place.address + offset, bytes)) {
    index = std::bit_cast<std::uint32_t>(bytes) & place.capacity();
  }
}

void HostRing::write_index(std::uint32_t offset, std::uint32_t index,
                           DmaWindow::Purpose purpose) const {
  window->write(place.address + offset, std::bit_cast<IndexBytes>(index), purpose);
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
    if (!ring_.window->read(ring_.slot_address(fetched_), burst_)) {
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
  ring_.write_index(RingPlace::kConsumerOffset, retired_, DmaWindow::Purpose::kOther);
}

void WorkRing::discard_all() {
  refresh();
  fetched_ = retired_ = posted_;
  unread_ = {};
  publish();
}

void CompletionQueue::arm(bool solicited_only) {
  arming_ = std::max(arming_, solicited_only ? Arming::kSolicited : Arming::kAny);
}

CompletionQueue::Result CompletionQueue::add(wire::ConstBytes entry, bool solicited,
                                             DmaWindow::Purpose purpose) {
  if (overrun_) {
    return Result::kLost;
  }
  const std::uint32_t next = (written_ + 1) & ring_.place.capacity();
  if (next == polled_) {
    ring_.read_index(RingPlace::kConsumerOffset, polled_);
  }
  if (next == polled_) {
    overrun_ = true;
    return Result::kOverrun;
  }
  ring_.window->write(ring_.slot_address(written_), entry, DmaWindow::Purpose::kOther);
  written_ = next;
  ring_.write_index(RingPlace::kProducerOffset, written_, purpose);
  if (arming_ < (solicited ? Arming::kSolicited : Arming::kAny)) {
    return Result::kQuiet;
  }
  arming_ = Arming::kNone;
  return Result::kNotify;
}

}  // namespace verbena::chip
