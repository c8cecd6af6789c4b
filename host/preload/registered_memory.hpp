#pragma once

#include <cstdint>
#include <functional>

// The parts of this process's memory regions that still have the pages that they were registered
// with. Linux pins those pages, so DMA never reaches what is mapped in their place later. DMA here
// goes by address, so the driver must hear of each unmapping.
namespace verbena::preload {

struct MemorySpan {
  static MemorySpan of(const void* start, std::size_t size) {
    const auto address = reinterpret_cast<std::uint64_t>(start);
    return {address, address + size};
  }

  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

// Fails with EFAULT where Linux could not pin the pages for that access.
void check_pinnable(MemorySpan span, bool for_writing);
// Empty if no mapping starts there.
MemorySpan mapping_at(std::uint64_t start);

// `unmapped` is called once for each part that goes. The watch ends with forget_region(`region`).
void watch_region(const void* region, MemorySpan span, std::function<void(MemorySpan)> unmapped);
void forget_region(const void* region, MemorySpan span);

// Takes no lock and allocates nothing.
bool has_watched_regions();
// The pages of this span are about to go, or have just gone. Keeps errno.
void note_unmapping(MemorySpan span);

}  // namespace verbena::preload
