#pragma once

#include "verbena/rtl_models/nic/host_bus/memory_keys.hpp"

namespace verbena::chip {

// The registered memory that one queue pair may use: the only way to a program's buffers.
class ProtectedMemory {
 public:
  // Every region allows it.
  static constexpr Access kLocalRead{0};

  ProtectedMemory(const MemoryKeys& keys, MemoryKeys::User user) : keys_(keys), user_(user) {}

  bool permits(const Segment& range, Access access) const;
  KeyCheck check(const Segment& range, Access access) const;
  // `offset` counts through the segments. Nothing moves unless all that would is permitted.
  bool read(std::span<const Segment> segments, std::uint32_t offset, wire::Bytes data,
            Access access) const;
  bool write(std::span<const Segment> segments, std::uint32_t offset, wire::ConstBytes data,
             Access access, HostMemory::Purpose purpose, const Landing& landing) const;

 private:
  template <class Data, class Move>
  bool transfer(std::span<const Segment> segments, std::uint32_t offset, Data data, Access access,
                Move move) const;

  const MemoryKeys& keys_;
  MemoryKeys::User user_;
};

}  // namespace verbena::chip
