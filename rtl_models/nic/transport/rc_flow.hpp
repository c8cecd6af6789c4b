#pragma once

#include <memory>
#include <vector>

#include "verbena/rtl_models/nic/host_interface.hpp"
#include "verbena/rtl_models/transport/queue_pair.hpp"

namespace verbena::chip {

// One host's part in a scenario's RC flow. It opens a connection for a message's destination, and
// gives it up when all is acknowledged or the retries run out. In place of set-up, the two ends
// share one context, which the packets point to.
class RcFlow {
 public:
  RcFlow(Scheduler& scheduler, const SendQueueSetup& setup, WorkSource& source);
  RcFlow(const RcFlow&) = delete;
  RcFlow& operator=(const RcFlow&) = delete;
  ~RcFlow();

  void resume();
  void port_activated(const link::Port& port);

  // At the receiving NIC: answers a flow's packet, and says whether its payload is new.
  static bool respond(const sim::Packet& request, link::Port& port, Scheduler& scheduler);

 private:
  class Connection;  // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final

  bool message_is_due(Picoseconds previous_end);
  void hand_over();
  std::optional<SendWork> follow_on(Connection& connection);
  Connection& connect(Lid destination);
  void release_if_idle(Connection& connection);

  Scheduler& scheduler_;
  SendQueueSetup setup_;
  WorkSource& source_;
  std::optional<SendRequest> message_;  // drawn, and not yet fetched by a connection
  Connection* current_ = nullptr;       // the one that has the flow's turn
  const Connection* freed_ = nullptr;   // the latest, and so the likeliest to be used next
  bool paused_ = false;                 // until its port is active
  std::vector<std::unique_ptr<Connection>> connections_;
  std::vector<Lid> peers_;  // of each connection; kNoLid if it is free
};

}  // namespace verbena::chip
