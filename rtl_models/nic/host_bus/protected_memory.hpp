#pragma once

#include <unordered_map>

#include "verbena/rtl_models/nic/host_bus/rings.hpp"
#include "verbena/rtl_models/transport/queue_pairs.hpp"

namespace verbena::chip {

struct Region {
  DmaWindow window;
  ProtectionDomain domain{};
  std::uint8_t access = 0;
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t iova = 0;
};

using RegionTable = std::unordered_map<ContextNumber, Region>;

// The registered memory of one protection domain: the only way to a program's buffers.
class ProtectedMemory {
 public:
  // Every region allows it.
  static constexpr Access kLocalRead{0};

  ProtectedMemory(const RegionTable& regions, ProtectionDomain domain)
      : regions_(regions), domain_(domain) {}

  bool permits(const Segment& range, Access access) const;
  KeyCheck check(const Segment& range, Access access) const;
  // `offset` counts through the segments. Nothing moves unless all that would is permitted.
  bool read(std::span<const Segment> segments, std::uint32_t offset, wire::Bytes data,
            Access access) const;
  bool write(std::span<const Segment> segments, std::uint32_t offset, wire::ConstBytes data,
             Access access, HostMemory::Purpose purpose, const Landing& landing) const;

 private:
  const Region* find(const Segment& range, Access access) const;
  KeyCheck check(const Region& region, const Segment& range, Access access) const;
  template <class Data, class Move>
  bool transfer(std::span<const Segment> segments, std::uint32_t offset, Data data, Access access,
                Move move) const;

  const RegionTable& regions_;
  ProtectionDomain domain_;
};

}  // namespace verbena::chip
