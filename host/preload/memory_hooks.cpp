// The calls that take pages away, which may be a memory region's. See registered_memory.hpp.

#include <gnu/libc-version.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstring>
#include <utility>

#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/process.hpp"
#include "verbena/host/preload/registered_memory.hpp"
#include "verbena/host/preload/uverbs_file.hpp"

using namespace verbena::preload;

namespace {

using Free = void (*)(void*);

std::atomic<Free> real_free = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local bool is_finding_free = false;

// Null while it is being found, as dlsym() itself may free something.
Free find_real_free() {
  if (real_free.load(std::memory_order_relaxed) == nullptr &&
      !std::exchange(is_finding_free, true)) {
    real_free = reinterpret_cast<Free>(dlsym(RTLD_NEXT, "free"));
    is_finding_free = false;
  }
  return real_free.load(std::memory_order_relaxed);
}

// Other allocators unmap through munmap(), where we see it.
bool is_glibc_malloc() {
  static const bool is_glibc = [] {
    Dl_info allocator{};
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(find_real_free()), &allocator);
    dladdr(reinterpret_cast<void*>(&gnu_get_libc_version), &library);
    return allocator.dli_fbase == library.dli_fbase;
  }();
  return is_glibc;
}

// Empty unless glibc has given the block a mapping of its own, which a bit of its header says.
MemorySpan own_mapping_of(void* block) {
  constexpr std::size_t kIsMapped = 2;
  if (block == nullptr || !has_watched_regions() || !is_glibc_malloc()) {
    return {};
  }
  std::size_t header = 0;
  std::memcpy(&header, static_cast<char*>(block) - sizeof header, sizeof header);
  return (header & kIsMapped) != 0 ? MemorySpan::of(block, malloc_usable_size(block))
                                   : MemorySpan{};
}

// A mapping that stayed in its place has lost at most the pages after its new end.
void note_resize(MemorySpan before, const void* result, std::size_t size) {
  const MemorySpan after = MemorySpan::of(result, size);
  const std::uint64_t page = getpagesize();
  note_unmapping({after.start == before.start ? (after.end + page - 1) / page * page : before.start,
                  before.end});
}

}  // namespace

VERBENA_HOOK(void, free, (void* block)) {
  note_unmapping(own_mapping_of(block));
  if (const Free next = find_real_free()) {
    next(block);
  }
}

VERBENA_HOOK(void*, realloc, (void* block, size_t size)) {
  const MemorySpan before = own_mapping_of(block);
  void* const result = VERBENA_REAL(realloc)(block, size);
  if (result != nullptr || size == 0) {
    note_resize(before, result, size);
  }
  return result;
}

VERBENA_HOOK(void*, mmap,
             (void* address, size_t size, int rights, int flags, int descriptor, off_t offset)) {
  if (address == nullptr && is_device(descriptor)) {
    address = UverbsFile::address_for_ring(descriptor, offset);
  } else if ((flags & MAP_FIXED) != 0) {
    note_unmapping(MemorySpan::of(address, size));
  }
  return VERBENA_REAL(mmap)(address, size, rights, flags, descriptor, offset);
}

VERBENA_HOOK(void*, mmap64,
             (void* address, size_t size, int rights, int flags, int descriptor, off_t offset)) {
  return hook_mmap(address, size, rights, flags, descriptor, offset);
}

VERBENA_HOOK(int, munmap, (void* address, size_t size)) {
  note_unmapping(MemorySpan::of(address, size));
  return VERBENA_REAL(munmap)(address, size);
}

VERBENA_HOOK(void*, mremap, (void* address, size_t size, size_t new_size, int flags, ...)) {
  std::va_list rest;
  va_start(rest, flags);
  void* const target = (flags & MREMAP_FIXED) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  note_unmapping(MemorySpan::of(target, target != nullptr ? new_size : 0));
  void* const result = VERBENA_REAL(mremap)(address, size, new_size, flags, target);
  if (result != MAP_FAILED) {
    note_resize(MemorySpan::of(address, size), result, new_size);
  }
  return result;
}

VERBENA_HOOK(int, madvise, (void* address, size_t size, int advice)) {
  if (advice == MADV_DONTNEED || advice == MADV_REMOVE) {
    note_unmapping(MemorySpan::of(address, size));
  }
  return VERBENA_REAL(madvise)(address, size, advice);
}

VERBENA_HOOK(int, shmdt, (const void* address)) {
  if (has_watched_regions()) {
    note_unmapping(mapping_at(MemorySpan::of(address, 0).start));
  }
  return VERBENA_REAL(shmdt)(address);
}

VERBENA_HOOK(void*, sbrk, (intptr_t change)) {
  if (change < 0) {
    const std::uint64_t end = MemorySpan::of(VERBENA_REAL(sbrk)(0), 0).start;
    note_resize({0, end}, nullptr, end + change);
  }
  return VERBENA_REAL(sbrk)(change);
}

// For a program built with AddressSanitizer, which would refuse to run behind this library.
// NOLINTNEXTLINE(readability-identifier-naming)
VERBENA_HOOK(const char*, __asan_default_options, ()) {
  return "verify_asan_link_order=0";
}
