#pragma once

#include <cstdint>
#include <vector>

#include "verbena/rtl_models/nic/host_bus/protected_memory.hpp"

namespace verbena::chip {

// Gathers the packets of an incoming RDMA write, and sends their DMAs to the host back to back.
// Reaching a program's memory takes a system call, and the host can then make one for them all.
class WriteBurst {
 public:
  explicit WriteBurst(const ProtectedMemory& memory) : memory_(memory) {}

  // A packet that does not end its write may wait. If any part of a write fails, so does the call
  // for its last packet.
  bool write(const Segment& range, wire::ConstBytes data, Access access, bool ends_write);
  void discard();

 private:
  void send(HostMemory::Purpose purpose_of_last);

  const ProtectedMemory& memory_;
  MemoryKey key_{};
  std::uint64_t address_ = 0;
  Access access_{};
  std::size_t packet_bytes_ = 0;  // of all but the last
  std::vector<std::uint8_t> bytes_;
  bool has_failed_ = false;
};

}  // namespace verbena::chip
