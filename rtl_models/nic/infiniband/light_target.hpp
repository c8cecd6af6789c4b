#pragma once

#include <optional>
#include <utility>

#include "verbena/rtl_models/nic/infiniband/light_responders.hpp"

namespace verbena::chip {

// A queue pair, and the host that it sees: one that always has a receive posted, permits every
// write, and keeps no bytes.
class LightResponders::Target final : public IdleQueuePairHost {
 public:
  Target(LightResponders& responders, std::uint32_t place)
      : owner(responders), index(place), qp(responders.scheduler_) {}

  std::optional<ReceiveWork> next_receive() override {
    return ReceiveWork{.length = ~std::uint64_t{0}};
  }
  bool shares_receive_queue() const override { return true; }
  bool scatter(std::span<const Segment>, std::uint32_t, wire::ConstBytes) override { return true; }
  bool permits(const Segment&, Access) override { return true; }
  bool write(MemoryKey, std::uint64_t, wire::ConstBytes, Access, bool) override { return true; }
  void receive_done(const ReceiveWork& /*work*/, const Reception& reception) override {
    if (reception.status == WorkStatus::kSuccess) {
      const std::uint32_t header = qp.type() == QpType::kUd ? wire::grh::kBytes : 0;
      owner.receiver_->message_received(
          {tag, reception.source, reception.bytes - header, reception.immediate, reception.age});
    }
  }

  LightResponders& owner;
  std::uint64_t key = 0;
  TrafficTag tag = kNoTag;  // of the request in hand
  std::uint32_t index;
  bool is_attached = false;  // `records_` leads to it
  bool is_listed = false;    // in `idle_`
  bool is_used = false;      // in this epoch
  QueuePair qp;
};

}  // namespace verbena::chip
