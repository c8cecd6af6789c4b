#include "verbena/host/driver/pci/ring_memory.hpp"

#include <algorithm>

namespace verbena::driver {
namespace {

constexpr int kLog2FewestPages = 4;
constexpr int kLog2LargestPage = 12;

}  // namespace

RingMemory::RingMemory(std::uint8_t log2_bytes)
    : log2_bytes_(log2_bytes),
      log2_page_bytes_(
          static_cast<std::uint8_t>(std::min(log2_bytes - kLog2FewestPages, kLog2LargestPage))) {}

void RingMemory::read(std::uint32_t position, wire::Bytes data) const {
  while (!data.empty()) {
    const std::uint32_t offset = position % page_bytes();
    const auto size =
        static_cast<std::uint32_t>(std::min<std::size_t>(page_bytes() - offset, data.size()));
    if (!pages_.empty() && pages_[page_of(position)]) {
      std::copy_n(&pages_[page_of(position)][offset], size, data.data());
    } else {
      std::fill_n(data.data(), size, 0);
    }
    position += size;
    data = data.subspan(size);
  }
}

void RingMemory::write(std::uint32_t position, wire::ConstBytes data) {
  pages_.resize(bytes() >> log2_page_bytes_);
  while (!data.empty()) {
    const std::uint32_t offset = position % page_bytes();
    const auto size =
        static_cast<std::uint32_t>(std::min<std::size_t>(page_bytes() - offset, data.size()));
    std::unique_ptr<std::uint8_t[]>& page = pages_[page_of(position)];
    if (!page) {
      page = size == page_bytes() ? std::make_unique_for_overwrite<std::uint8_t[]>(page_bytes())
                                  : std::make_unique<std::uint8_t[]>(page_bytes());
    }
    std::copy_n(data.data(), size, &page[offset]);
    position += size;
    data = data.subspan(size);
  }
}

void RingMemory::release_before(std::uint32_t position) {
  for (; position - released_ >= page_bytes(); released_ += page_bytes()) {
    if (!pages_.empty()) {
      pages_[page_of(released_)].reset();
    }
  }
}

bool RingMemory::holds(std::uint64_t offset, std::size_t size) const {
  const std::uint64_t end = offset < kHeaderBytes ? kHeaderBytes : kHeaderBytes + bytes();
  return log2_bytes_ != 0 && offset + size <= end;
}

bool RingMemory::dma_read(std::uint64_t offset, wire::Bytes data) const {
  if (!holds(offset, data.size())) {
    return false;
  }
  if (offset < kHeaderBytes) {
    std::copy_n(&header_[offset], data.size(), data.data());
  } else {
    read(static_cast<std::uint32_t>(offset - kHeaderBytes), data);
  }
  return true;
}

bool RingMemory::dma_write(std::uint64_t offset, wire::ConstBytes data) {
  if (!holds(offset, data.size())) {
    return false;
  }
  if (offset < kHeaderBytes) {
    std::ranges::copy(data, &header_[offset]);
  } else {
    write(static_cast<std::uint32_t>(offset - kHeaderBytes), data);
  }
  return true;
}

RingMemory* QueueMemory::ring_at(std::uint64_t address) {
  const std::uint64_t index = (address >> 32) - 1;
  return index < rings_.size() ? &rings_[index] : nullptr;
}

bool QueueMemory::read(std::uint64_t address, wire::Bytes data) {
  const RingMemory* const found = ring_at(address);
  return found != nullptr && found->dma_read(static_cast<std::uint32_t>(address), data);
}

bool QueueMemory::write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) {
  RingMemory* const found = ring_at(address);
  return found != nullptr && found->dma_write(static_cast<std::uint32_t>(address), data);
}

}  // namespace verbena::driver
