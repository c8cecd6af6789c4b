#include "verbena/host/preload/own_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "verbena/host/preload/process.hpp"

namespace verbena::preload {

using bridge::RingAddress;

namespace {

void* pointer_to(std::uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Gives -1 for any other kind of file, which a wild DMA address might name.
int descriptor_of(const RingAddress& ring) {
  const auto descriptor = static_cast<int>(ring.file);
  return is_device(descriptor) ? descriptor : -1;
}

}  // namespace

bool OwnMemory::read(std::uint64_t address, wire::Bytes data) {
  if (const std::optional<RingAddress> ring = RingAddress::of(address)) {
    return pread(descriptor_of(*ring), data.data(), data.size(),
                 static_cast<off_t>(ring->offset)) == std::ssize(data);
  }
  return copy(data.data(), pointer_to(address), data.size());
}

bool OwnMemory::write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) {
  if (const std::optional<RingAddress> ring = RingAddress::of(address)) {
    return pwrite(descriptor_of(*ring), data.data(), data.size(),
                  static_cast<off_t>(ring->offset)) == std::ssize(data);
  }
  return copy(pointer_to(address), data.data(), data.size());
}

bool OwnMemory::copy(void* to, const void* from, std::size_t size) {
  if (bounce_ < 0) {
    bounce_ = memfd_create("verbena-dma", MFD_CLOEXEC);
  }
  const auto whole = static_cast<ssize_t>(size);
  return pwrite(bounce_, from, size, 0) == whole && pread(bounce_, to, size, 0) == whole;
}

}  // namespace verbena::preload
