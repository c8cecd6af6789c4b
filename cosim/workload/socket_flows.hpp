#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "verbena/cosim/platform/hosts.hpp"
#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/workload/socket_sender.hpp"

namespace verbena::platform {

// The listeners and senders of a scenario's TCP and iWARP flows.
class SocketFlows {
 public:
  // For each segment with payload that a receiver's NIC gets.
  using LatencyMeter = std::function<void(NodeIndex host, std::size_t flow, Picoseconds latency)>;

  SocketFlows(Platform& platform, Hosts& hosts, LatencyMeter meter)
      : platform_(platform), hosts_(hosts), meter_(std::move(meter)) {}

  // A flow's receivers come first. Their deliveries have no latency.
  void add_receiver(std::size_t flow, PortRef port, Lid lid, FlowSink& sink);
  void add_sender(std::size_t flow, NodeIndex host, TrafficTag tag, FlowSource& source);

  // The rest are for opening connections ahead of the two above. A second listen() does nothing.
  void listen(std::size_t flow, PortRef port, Lid lid);
  // Listeners that the cards have yet to start.
  std::size_t unfinished_listeners() const { return awaited_; }
  SocketSender& sender(std::size_t flow, NodeIndex host);

 private:
  // A sender, as its receivers' meters know it.
  struct Tagged {
    TrafficTag tag;
    MessageLedger* ledger;
  };

  struct Flow {
    SocketSender::Directory receivers;
    std::map<Lid, FlowSink*> sinks;
    std::map<NodeIndex, SocketSender> senders;
    std::unordered_map<Ipv4Address, Tagged> tags;
  };

  void stop_waiting();
  FlowHost host_at(NodeIndex node);
  void time_segment(NodeIndex host, wire::ConstBytes packet, Picoseconds latency) const;

  Platform& platform_;
  Hosts& hosts_;
  LatencyMeter meter_;
  std::map<std::pair<NodeIndex, TcpPort>, std::size_t> flow_at_;
  std::vector<std::unique_ptr<FlowListener>> listeners_;
  std::map<std::size_t, Flow> flows_;
  // Senders start when nothing is awaited, as a SYN that came before its listener would be refused.
  std::vector<std::pair<SocketSender*, FlowSource*>> unstarted_;
  std::size_t awaited_ = 0;
};

}  // namespace verbena::platform
