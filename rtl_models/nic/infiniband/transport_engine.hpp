#pragma once

#include <map>
#include <unordered_map>

#include "verbena/rtl_models/nic/receive_engine.hpp"
#include "verbena/rtl_models/nic/transport/rc_flow.hpp"

namespace verbena::chip {

// The InfiniBand transport of one NIC: its queue pairs, its RC flows, and the way of each arriving
// packet over the host's bus to its QP.
class TransportEngine final : public QueuePairs, private Scheduler::Loopback {
 public:
  TransportEngine(sim::Context& context, Chip& chip, Tally& tally, SendEngine& sender,
                  ReceiveEngine& receiver);

  void create(Qpn qp, QpType type, QueuePairHost& host) override;
  void destroy(Qpn qp) override;
  QpContext context(Qpn qp) const override { return open_.at(qp)->context(); }
  void modify(Qpn qp, const QpContext& context) override { open_.at(qp)->modify(context); }
  void ring_doorbell(Qpn qp) override;
  void attach(Qpn qp, Lid mlid, Gid group) override;
  bool detach(Qpn qp, Lid mlid, Gid group) override;

  void add_flow(const SendQueueSetup& setup, WorkSource& source);
  void port_activated(const link::Port& port);
  void reset();
  Scheduler& scheduler() { return scheduler_; }

  // Takes a packet that is no flow's, and ends its life.
  void receive(sim::Packet& packet);

 private:
  struct Member {
    Gid group;
    Qpn qp{};

    bool operator==(const Member&) const = default;
  };

  bool has_members(Lid group) const override { return groups_.contains(group); }
  void loop_back(sim::Packet& packet) override;
  void looped_back(sim::Packet* packet) { receive(*packet); }
  void doorbell_arrived(Qpn qp);
  void cross_bus(sim::Packet* packet);
  void deliver(sim::Packet* packet);
  bool offer(Qpn qp, const sim::Packet& packet, link::Port& port);

  sim::Context& context_;
  Tally& tally_;
  ReceiveEngine& receiver_;
  Scheduler scheduler_;
  std::vector<std::unique_ptr<QueuePair>> all_;
  std::vector<QueuePair*> closed_;
  std::unordered_map<Qpn, QueuePair*> open_;
  std::map<Lid, std::vector<Member>> groups_;
  std::vector<std::unique_ptr<RcFlow>> flows_;
};

}  // namespace verbena::chip
