#pragma once

#include <sys/types.h>

#include <map>

#include "verbena/host/bridge/dma.hpp"

namespace verbena::bridge {

// The memory of another process on this machine, reached through the kernel. That process takes no
// part, so it may be stopped.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
class ProcessMemory final : public HostMemory {
 public:
  explicit ProcessMemory(pid_t process) : process_(process) {}
  ~ProcessMemory();
  ProcessMemory(const ProcessMemory&) = delete;
  ProcessMemory& operator=(const ProcessMemory&) = delete;

  // True if the kernel lets us read both the offer, at its probe address, and its rings.
  bool reaches(const MemoryOffer& offer);
  // The process may now use that descriptor for another file.
  void file_closed(FileId file);

  bool read(std::uint64_t address, wire::Bytes data) override;
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose purpose) override;

 private:
  template <class Transfer>
  ssize_t in_ring_file(FileId file, Transfer transfer);

  pid_t process_;
  std::map<FileId, int> ring_files_;  // our own descriptor for each
};

}  // namespace verbena::bridge
