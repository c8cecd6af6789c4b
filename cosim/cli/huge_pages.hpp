#pragma once

#include <malloc.h>
#include <sys/mman.h>

#include <climits>
#include <cstdint>
#include <cstdlib>

namespace verbena::cli {

// A large fabric runs about a quarter faster on huge pages, which Debian gives only to memory that
// asks. This asks for the heap's next 1.5 GB, which cost nothing until they are used.
inline void put_heap_on_huge_pages() {
  constexpr std::size_t kBytes = std::size_t{1536} << 20;
  constexpr std::uintptr_t kPage = 4096;
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  if (auto* const room = static_cast<char*>(std::malloc(kBytes))) {
    madvise(room - reinterpret_cast<std::uintptr_t>(room) % kPage, kBytes, MADV_HUGEPAGE);
    std::free(room);
  }
}

}  // namespace verbena::cli
