#include "verbena/rtl_models/sim/packet.hpp"

#include <algorithm>

namespace verbena::sim {

const std::array<std::uint8_t, 8192> Packet::kZeros{};

void PacketPool::grow() {
  constexpr std::size_t kSlabPackets = 512;
  for (Packet& packet : slabs_.emplace_back(kSlabPackets)) {
    give_back(packet);
  }
}

std::uint64_t PacketPool::count_data_packets() const {
  std::uint64_t count = 0;
  for (const auto& slab : slabs_) {
    count += std::count_if(slab.begin(), slab.end(), [](const Packet& p) { return p.is_data; });
  }
  return count;
}

}  // namespace verbena::sim
