#pragma once

#include <cstddef>
#include <cstdint>

// A large fabric outgrows the processor's cache, and an event follows a chain of pointers. So the
// calendar lets a batch of events ask for their memory together, one link of the chain a step.
// None of this changes any state.
namespace verbena::sim {

inline constexpr std::size_t kCacheLine = 64;

// Step n may read what step n - 1 has asked for.
using PrefetchStep = unsigned;
inline constexpr PrefetchStep kPrefetchSteps = 4;

inline void prefetch(const void* address) {
  __builtin_prefetch(address, 1);
  // GCC takes a function that only prefetches for one without effect, and drops the calls to it.
  asm volatile("");
}

template <std::size_t Lines>
void prefetch_lines(const void* first) {
#pragma GCC unroll 8
  for (std::size_t line = 0; line < Lines; ++line) {
    prefetch(static_cast<const char*>(first) + line * kCacheLine);
  }
}

// From `first` to the end of `last`, two members of one object.
template <class First, class Last>
void prefetch(const First& first, const Last& last) {
  const auto* begin = reinterpret_cast<const char*>(&first);
  const auto* end = reinterpret_cast<const char*>(&last + 1);
#pragma GCC unroll 8
  for (; begin < end; begin += kCacheLine) {
    prefetch(begin);
  }
  prefetch(end - 1);
}

template <class Object>
void prefetch_all(const Object& object) {
  prefetch(object, object);
}

}  // namespace verbena::sim
