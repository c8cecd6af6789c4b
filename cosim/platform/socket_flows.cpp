#include "verbena/cosim/platform/socket_flows.hpp"

#include "verbena/rtl_models/nic/ipoib_uplink.hpp"

namespace verbena::platform {

FlowHost SocketFlows::host_at(NodeIndex node) {
  return {hosts_.driver(node), platform_.nic(node), platform_.calendar()};
}

void SocketFlows::add_receiver(std::size_t flow, PortRef port, Lid lid, chip::PayloadSink& sink) {
  const traffic::Profile& profile = platform_.scenario().flows[flow].profile;
  const bool is_tcp = profile.transport == Transport::kTcp;
  const auto read = [this, &tags = flows_[flow].tags, &link = platform_.port(port), &sink, is_tcp](
                        Ipv4Address from, std::uint32_t bytes) {
    const Picoseconds now = platform_.calendar().now();
    // No program sees an RDMA write, so none can be slow to take it.
    const Picoseconds taken_at = is_tcp ? sink.take(now, bytes) : now;
    if (const auto tag = tags.find(from); tag != tags.end()) {
      sink.delivered(
          {tag->second, bytes, std::nullopt, taken_at - link.time_on_wire(bytes), taken_at});
    }
    return taken_at;
  };
  const TcpPort listening =
      listeners_
          .emplace_back((is_tcp ? listen_for_tcp : listen_for_iwarp)(host_at(port.node), read))
          ->port();
  flows_[flow].receivers[lid] = {Hosts::address_of(port.node), listening, profile.sl};
  flow_at_[{port.node, listening}] = flow;
  platform_.nic(port.node).ipoib().set_observer(
      [this, host = port.node](wire::ConstBytes packet, Picoseconds latency) {
        time_segment(host, packet, latency);
      });
}

void SocketFlows::add_sender(std::size_t flow, NodeIndex host, TrafficTag tag,
                             chip::WorkSource& source) {
  const formats::Scenario& scenario = platform_.scenario();
  flows_[flow].tags[Hosts::address_of(host)] = tag;
  senders_.emplace_back(host_at(host), scenario.flows[flow].profile, flows_[flow].receivers, source,
                        2 * scenario.offload.receive_buffer);
}

void SocketFlows::time_segment(NodeIndex host, wire::ConstBytes packet, Picoseconds latency) const {
  using namespace wire;
  if (packet.size() <= ipv4::kBytes + tcp::kBytes) {
    return;
  }
  const ConstBytes segment = packet.subspan(ipv4::kBytes);
  const auto flow = flow_at_.find({host, tcp::kDestinationPort.get(segment)});
  if (flow != flow_at_.end() && segment.size() > std::size_t{tcp::kHeaderWords.get(segment)} * 4) {
    meter_(flow->second, latency);
  }
}

}  // namespace verbena::platform
