#pragma once

#include <unordered_map>

#include "verbena/rtl_models/nic/iwarp/rdmap_stream.hpp"
#include "verbena/rtl_models/nic/tcp/card/card.hpp"

namespace verbena::chip {

// A NIC's iWARP queue pairs, and which of the card's connections each is bound to.
//
// Reset, init and RTR are all iWARP's idle state, SQD is its closing state, and only RDMA_INIT
// leads to RTS.
class IwarpEngine final : public QueuePairs, offload::UpperLayer {
 public:
  // It becomes the card's upper layer.
  IwarpEngine(sim::Calendar& calendar, offload::Card& card, std::unique_ptr<blocks::Crc32c> crc,
              pcie::HostBus& bus);

  void create(Qpn qp, QpType type, QueuePairHost& host) override;
  void destroy(Qpn qp) override;
  QpContext context(Qpn qp) const override { return qps_.at(qp).context; }
  void modify(Qpn qp, const QpContext& context) override;
  void ring_doorbell(Qpn qp) override;
  // There is no multicast.
  void attach(Qpn /*qp*/, Lid /*mlid*/, Gid /*group*/) override {}
  bool detach(Qpn /*qp*/, Lid /*mlid*/, Gid /*group*/) override { return false; }

  // With the card.
  void reset();

 private:
  struct Qp {
    QueuePairHost* host;
    QpContext context;
    std::unique_ptr<RdmapStream> stream;
    std::optional<AsyncEvent> owed_event;
    bool owes_last_work = false;
    Picoseconds wakes_at;  // for data that is crossing the bus
  };

  struct IwarpConnection {
    std::optional<Qpn> qp;  // none once it has left; what then arrives is discarded
    bool host_told = false;
  };

  bool bind(Tid tid, const Binding& binding) override;
  void unbind(Tid tid) override;
  void data_arrived(Tid tid) override;
  void data_acknowledged(Tid tid) override { data_arrived(tid); }
  void peer_closed(Tid tid) override;

  // Does what is due, however often it is called.
  void attend(Qpn number);
  void attend_soon(Qpn number);
  void step(Qpn number, Qp& qp);
  void wait_for_bus(Qpn number, Qp& qp);
  static void flush(Qp& qp);
  void enter_error(Qpn number, Qp& qp);
  void leave_connection(Qpn number, Qp& qp);
  void ask_host_to_close(Tid tid);

  sim::Calendar& calendar_;
  offload::Card& card_;
  std::unique_ptr<blocks::Crc32c> crc_;
  IwarpResources resources_;
  std::unordered_map<Qpn, Qp> qps_;
  std::unordered_map<Tid, IwarpConnection> connections_;
};

}  // namespace verbena::chip
