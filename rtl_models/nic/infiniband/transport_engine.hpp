#pragma once

#include <map>
#include <unordered_map>

#include "verbena/rtl_models/nic/infiniband/light_requesters.hpp"
#include "verbena/rtl_models/nic/infiniband/light_responders.hpp"
#include "verbena/rtl_models/nic/infiniband/send_scheduler.hpp"

namespace verbena::chip {

// The InfiniBand transport of one NIC: programs' queue pairs and the light contexts, and the way of
// each arriving packet over the host's bus to the QP that its DestQP names.
class TransportEngine final : public QueuePairs, private SendScheduler::Loopback {
 public:
  // `fabric_reorders` if the switches route adaptively.
  TransportEngine(NicResources& nic, bool fabric_reorders);

  void create(Qpn qp, QpType type, QueuePairHost& host) override;
  void destroy(Qpn qp) override;
  QpContext context(Qpn qp) const override { return open_.at(qp)->context(); }
  void modify(Qpn qp, const QpContext& context) override { open_.at(qp)->modify(context); }
  void ring_doorbell(Qpn qp) override;
  void attach(Qpn qp, Lid mlid, Gid group) override;
  bool detach(Qpn qp, Lid mlid, Gid group) override;

  // From firmware. A reset undoes both, and keeps the contexts, which lie in the host's memory.
  void enable_light_contexts(const LightRange& range);
  void join_light_group(Lid mlid) { light_responders_.join(mlid); }
  // From a workload.
  MessageChannel& open_channel(const ChannelSetup& setup, ChannelObserver& observer) {
    return light_requesters_.open_channel(setup, observer);
  }
  void set_receiver(MessageReceiver& receiver) { light_responders_.set_receiver(receiver); }

  // From the chip.
  void port_activated() { light_requesters_.resume(); }
  void reset();
  // Takes a packet that has arrived, and ends its life.
  void receive(sim::Packet& packet);
  // The QP that sent a packet, which only a datagram names itself.
  Qpn sender_of(const sim::Packet& packet) const;
  // True if a program's QP is attached to the group.
  bool has_members(Lid group) const override { return groups_.contains(group); }

 private:
  friend struct NicPrefetcher;

  struct Member {
    Gid group;
    Qpn qp{};

    bool operator==(const Member&) const = default;
  };

  void loop_back(sim::Packet& packet) override;
  void looped_back(sim::Packet* packet) { receive(*packet); }
  void doorbell_arrived(Qpn qp);
  void left_bus_queue(sim::Packet* packet);
  void cross_bus(sim::Packet* packet);
  void execute(sim::Packet* packet);
  std::optional<link::DropReason> dispatch(const sim::Packet& packet, link::Port& port);
  std::optional<link::DropReason> dispatch_multicast(const sim::Packet& packet, link::Port& port);
  bool offer(Qpn qp, const sim::Packet& packet, link::Port& port);

  NicResources& nic_;
  unsigned packets_on_bus_ = 0;  // a later packet must not overtake them
  Picoseconds last_execution_at_;
  MessageRate message_rate_;
  std::optional<LightRange> light_range_;
  SendScheduler scheduler_;
  LightRequesters light_requesters_{scheduler_, light_range_};
  LightResponders light_responders_{scheduler_, light_range_};
  std::vector<std::unique_ptr<QueuePair>> all_;  // of programs
  Ring<QueuePair*> closed_;
  std::unordered_map<Qpn, QueuePair*> open_;
  std::map<Lid, std::vector<Member>> groups_;
};

}  // namespace verbena::chip
