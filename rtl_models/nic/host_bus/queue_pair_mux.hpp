#pragma once

#include <functional>
#include <unordered_set>

#include "verbena/rtl_models/transport/queue_pairs.hpp"

namespace verbena::chip {

// Gives each queue pair to the engine for its type. An engine is asked for only when it is needed.
class QueuePairMux final : public QueuePairs {
 public:
  using Engine = std::function<QueuePairs&()>;

  QueuePairMux(Engine infiniband, Engine iwarp)
      : infiniband_(std::move(infiniband)), iwarp_(std::move(iwarp)) {}

  void create(Qpn qp, QpType type, QueuePairHost& host) override {
    if (type == QpType::kIwarp) {
      iwarp_qps_.insert(qp);
    }
    engine(qp).create(qp, type, host);
  }
  void destroy(Qpn qp) override {
    engine(qp).destroy(qp);
    iwarp_qps_.erase(qp);
  }
  QpContext context(Qpn qp) const override { return engine(qp).context(qp); }
  void modify(Qpn qp, const QpContext& context) override { engine(qp).modify(qp, context); }
  void ring_doorbell(Qpn qp) override { engine(qp).ring_doorbell(qp); }
  void attach(Qpn qp, Lid mlid, Gid group) override { engine(qp).attach(qp, mlid, group); }
  bool detach(Qpn qp, Lid mlid, Gid group) override { return engine(qp).detach(qp, mlid, group); }

 private:
  QueuePairs& engine(Qpn qp) const { return iwarp_qps_.contains(qp) ? iwarp_() : infiniband_(); }

  Engine infiniband_;
  Engine iwarp_;
  std::unordered_set<Qpn> iwarp_qps_;
};

}  // namespace verbena::chip
