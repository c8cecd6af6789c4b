#include "verbena/rtl_models/nic/host_bus/posted_writes.hpp"

#include <algorithm>

namespace verbena::chip {

bool PostedWrites::write(AddressSpace space, std::uint64_t address, wire::ConstBytes data,
                         Purpose purpose, const Landing& landing) {
  if (!landing.time) {
    return dma_.write(space, address, data, purpose);
  }
  const Picoseconds time = std::max(*landing.time, last_landing_);
  if (writes_.empty() || time > last_landing_) {
    calendar_.at<&PostedWrites::land_due>(time, this);
  }
  last_landing_ = time;
  writes_.push_back({time, landing.qp, space, address, {data.begin(), data.end()}, purpose});
  return true;
}

void PostedWrites::land(Picoseconds time) {
  for (; !writes_.empty() && writes_.front().time <= time; writes_.pop_front()) {
    const Write& write = writes_.front();
    if (!dma_.write(write.space, write.address, write.data, write.purpose)) {
      faulted_(write.qp);
    }
  }
}

}  // namespace verbena::chip
