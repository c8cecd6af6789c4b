#pragma once

#include <cstddef>

// A fabric of several hundred nodes outgrows the processor's cache, and its events then mostly wait
// for memory. So an event may name a prefetcher, which the calendar calls for a batch of events
// before it fires them. A prefetcher changes no state, and so no result.
namespace verbena::sim {

// Each step may read what the steps before it asked for, and so follow one more pointer. A
// prefetcher returns true if it wants the next step.
using PrefetchStep = unsigned;
inline constexpr PrefetchStep kPrefetchSteps = 5;

inline constexpr std::size_t kCacheLineBytes = 64;

// Any address will do, even a null one. The line is fetched for writing, so a packet that another
// core touched last crosses over once, not once to be read and again to be written.
inline void prefetch(const void* address) {
#ifdef __x86_64__
  // Without -mprfchw, __builtin_prefetch compiles to a prefetch for reading. Processors that lack
  // PREFETCHW treat it as a no-op.
  asm volatile("prefetchw %a0" : : "p"(address));
#else
  __builtin_prefetch(address, 1);
  // GCC takes a function that only prefetches for one without effect, and drops the calls to it.
  asm volatile("");
#endif
}

// The cache lines from one member of an object to a later one.
template <class First, class Last>
void prefetch(const First& first, const Last& last) {
  const char* const begin = reinterpret_cast<const char*>(&first);
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  const auto bytes =
      static_cast<std::size_t>(reinterpret_cast<const char*>(&last) - begin) + sizeof(Last);
#pragma GCC unroll 16
  for (std::size_t offset = 0; offset < bytes; offset += kCacheLineBytes) {
    prefetch(begin + offset);
  }
  prefetch(begin + bytes - 1);
}

// The first bytes of an object whose type is not known here.
template <std::size_t Bytes>
void prefetch_start(const void* object) {
#pragma GCC unroll 16
  for (std::size_t offset = 0; offset < Bytes; offset += kCacheLineBytes) {
    prefetch(static_cast<const char*>(object) + offset);
  }
}

}  // namespace verbena::sim
