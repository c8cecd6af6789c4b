#include "verbena/host/preload/registered_memory.hpp"

#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <fstream>
#include <map>
#include <mutex>
#include <vector>

#include "verbena/host/preload/device_file.hpp"
#include "verbena/host/preload/no_cancellation.hpp"

namespace verbena::preload {
namespace {

struct Part {
  MemorySpan span;
  const void* region;
  std::function<void(MemorySpan)> unmapped;
};

struct Watched {
  std::recursive_mutex mutex;                // as freeing our own memory comes here too
  std::multimap<std::uint64_t, Part> parts;  // by start
  std::uint64_t longest = 0;

  // Takes out those that overlap the span, and that are the region's if one is given.
  std::vector<Part> take(MemorySpan span, const void* region = nullptr) {
    std::vector<Part> taken;
    for (auto entry = parts.lower_bound(span.start - std::min(span.start, longest));
         entry != parts.end() && entry->first < span.end;) {
      const auto candidate = entry++;
      if (candidate->second.span.end > span.start &&
          (region == nullptr || region == candidate->second.region)) {
        taken.push_back(std::move(parts.extract(candidate).mapped()));
      }
    }
    return taken;
  }

  void add(MemorySpan span, Part part) {
    if (span.start < span.end) {
      longest = std::max(longest, span.end - span.start);
      part.span = span;
      parts.emplace(span.start, std::move(part));
    }
  }
};

// Made for the first region, and never destroyed. A child of fork() has no regions.
std::atomic<Watched*> watched = nullptr;

Watched& start_watching() {
  [[maybe_unused]] static const bool prepared = [] {
    pthread_atfork(nullptr, nullptr, [] { watched = nullptr; });
    // glibc would give the top of the heap back to the kernel by a call that no hook sees.
    return mallopt(M_TRIM_THRESHOLD, INT_MAX) != 0;
  }();
  if (watched == nullptr) {
    auto made = std::make_unique<Watched>();
    if (Watched* none = nullptr; watched.compare_exchange_strong(none, made.get())) {
      return *made.release();
    }
  }
  return *watched;
}

// Calls `visit` with each mapping and its rights, such as "rw-p", in order, until it returns false.
template <class Visit>
void visit_mappings(Visit visit) {
  std::ifstream maps("/proc/self/maps");
  MemorySpan mapping;
  char dash = 0;
  for (std::string rest;
       std::getline(maps >> std::hex >> mapping.start >> dash >> mapping.end >> std::ws, rest) &&
       visit(mapping, rest);) {
  }
}

}  // namespace

void check_pinnable(MemorySpan span, bool for_writing) {
  visit_mappings([&](MemorySpan mapping, std::string_view rights) {
    if (mapping.end <= span.start) {
      return true;
    }
    const bool serves = mapping.start <= span.start && rights.starts_with(for_writing ? "rw" : "r");
    span.start = serves ? mapping.end : span.start;
    return serves && span.start < span.end;
  });
  if (span.start < span.end) {
    fail_with(EFAULT);
  }
}

MemorySpan mapping_at(std::uint64_t start) {
  MemorySpan found;
  visit_mappings([&](MemorySpan mapping, std::string_view /*rights*/) {
    found = mapping.start == start ? mapping : found;
    return mapping.start < start;
  });
  return found;
}

void watch_region(const void* region, MemorySpan span, std::function<void(MemorySpan)> unmapped) {
  Watched& all = start_watching();
  const std::lock_guard lock(all.mutex);
  all.add(span, {span, region, std::move(unmapped)});
}

void forget_region(const void* region, MemorySpan span) {
  if (Watched* const all = watched) {
    const std::lock_guard lock(all->mutex);
    all->take(span, region);
  }
}

bool has_watched_regions() {
  return watched.load(std::memory_order_relaxed) != nullptr;
}

void note_unmapping(MemorySpan span) {
  Watched* const all = watched;
  if (all == nullptr || span.start >= span.end) {
    return;
  }
  const int error = errno;
  const NoCancellation guard;
  const std::uint64_t page = getpagesize();
  span = {span.start / page * page, (span.end + page - 1) / page * page};
  std::unique_lock lock(all->mutex);
  const std::vector<Part> struck = all->take(span);
  for (const Part& part : struck) {
    all->add({part.span.start, span.start}, part);
    all->add({span.end, part.span.end}, part);
  }
  lock.unlock();
  for (const Part& part : struck) {
    part.unmapped({std::max(span.start, part.span.start), std::min(span.end, part.span.end)});
  }
  errno = error;
}

}  // namespace verbena::preload
