#include "verbena/host/bridge/process_memory.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

namespace verbena::bridge {
namespace {

iovec remote_range(std::uint64_t address, std::size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
}

// Gives -1 for any other kind of file, which a wild DMA address might name.
int open_ring_file(pid_t process, FileId file) {
  const std::string link = "/proc/" + std::to_string(process) + "/fd/" + std::to_string(raw(file));
  std::error_code absent;
  const std::string target = std::filesystem::read_symlink(link, absent);
  return target.starts_with(std::string("/memfd:") + kRingFileName)
             ? open(link.c_str(), O_RDWR | O_CLOEXEC)
             : -1;
}

}  // namespace

ProcessMemory::~ProcessMemory() {
  for (const auto& [file, descriptor] : ring_files_) {
    close(descriptor);
  }
}

bool ProcessMemory::reaches(const MemoryOffer& offer) {
  std::array<std::uint8_t, sizeof offer> found{};
  return read(offer.probe, found) && std::memcmp(found.data(), &offer, sizeof offer) == 0 &&
         (offer.mappable_base == 0 || read(offer.mappable_base, found));
}

void ProcessMemory::file_closed(FileId file) {
  if (const auto closed = ring_files_.extract(file)) {
    close(closed.mapped());
  }
}

template <class Transfer>
ssize_t ProcessMemory::in_ring_file(FileId file, Transfer transfer) {
  if (const auto known = ring_files_.find(file); known != ring_files_.end()) {
    return transfer(known->second);
  }
  const int descriptor = open_ring_file(process_, file);
  if (descriptor < 0) {
    return -1;
  }
  const ssize_t count = transfer(descriptor);
  // The upper half of the descriptors is left for programs' connections.
  if (descriptor < sysconf(_SC_OPEN_MAX) / 2) {
    ring_files_.emplace(file, descriptor);
  } else {
    close(descriptor);
  }
  return count;
}

bool ProcessMemory::read(std::uint64_t address, wire::Bytes data) {
  if (const std::optional<RingAddress> ring = RingAddress::of(address)) {
    return in_ring_file(ring->file, [&](int descriptor) {
             return pread(descriptor, data.data(), data.size(), static_cast<off_t>(ring->offset));
           }) == std::ssize(data);
  }
  const iovec here{data.data(), data.size()};
  const iovec there = remote_range(address, data.size());
  return process_vm_readv(process_, &here, 1, &there, 1, 0) == std::ssize(data);
}

bool ProcessMemory::write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) {
  if (const std::optional<RingAddress> ring = RingAddress::of(address)) {
    return in_ring_file(ring->file, [&](int descriptor) {
             return pwrite(descriptor, data.data(), data.size(), static_cast<off_t>(ring->offset));
           }) == std::ssize(data);
  }
  const iovec here{const_cast<std::uint8_t*>(data.data()), data.size()};
  const iovec there = remote_range(address, data.size());
  return process_vm_writev(process_, &here, 1, &there, 1, 0) == std::ssize(data);
}

}  // namespace verbena::bridge
