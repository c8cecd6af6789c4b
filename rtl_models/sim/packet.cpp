#include "verbena/rtl_models/sim/packet.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace verbena::sim {

const std::array<std::uint8_t, 8192> Packet::kZeros{};

struct PacketPool::Store {
  std::mutex mutex;
  std::vector<std::vector<Packet>> slabs;
  // Where traffic flows one way, one partition takes the packets that another gives back.
  std::vector<Packet*> full_chains;
  FreePackets between_windows;
};

PacketPool::PacketPool() : store_(std::make_shared<Store>()) {}

FreePackets& PacketPool::free_between_windows() {
  return store_->between_windows;
}

void PacketPool::refill(FreePackets& free) {
  free.count = kChainPackets;
  free.first = std::exchange(free.full_chain, nullptr);
  if (free.first != nullptr) {
    return;
  }
  const std::lock_guard lock(store_->mutex);
  if (!store_->full_chains.empty()) {
    free.first = store_->full_chains.back();
    return store_->full_chains.pop_back();
  }
  for (Packet& packet : store_->slabs.emplace_back(kChainPackets)) {
    packet.next = std::exchange(free.first, &packet);
  }
}

void PacketPool::set_chain_aside(FreePackets& free) {
  free.count = 0;
  if (Packet* older = std::exchange(free.full_chain, std::exchange(free.first, nullptr))) {
    const std::lock_guard lock(store_->mutex);
    store_->full_chains.push_back(older);
  }
}

std::uint64_t PacketPool::count_data_packets() const {
  std::uint64_t count = 0;
  for (const auto& slab : store_->slabs) {
    count += std::count_if(slab.begin(), slab.end(), [](const Packet& p) { return p.is_data; });
  }
  return count;
}

}  // namespace verbena::sim
