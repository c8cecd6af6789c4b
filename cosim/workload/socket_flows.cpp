#include "verbena/cosim/workload/socket_flows.hpp"

#include "verbena/rtl_models/nic/tcp/card/card.hpp"

namespace verbena::platform {

FlowHost SocketFlows::host_at(NodeIndex node) {
  return {hosts_.driver(node), platform_.nic(node), platform_.calendar(node)};
}

void SocketFlows::add_receiver(std::size_t flow, PortRef port, Lid lid, FlowSink& sink) {
  listen(flow, port, lid);
  flows_[flow].sinks[lid] = &sink;
}

void SocketFlows::listen(std::size_t flow, PortRef port, Lid lid) {
  if (flows_[flow].receivers.contains(lid)) {
    return;
  }
  const traffic::Profile& profile = platform_.scenario().flows[flow].profile;
  const bool is_tcp = profile.transport == Transport::kTcp;
  const auto read = [&tags = flows_[flow].tags, &link = platform_.port(port),
                     &slot = flows_[flow].sinks[lid], &calendar = platform_.calendar(port.node),
                     is_tcp, lid](const FourTuple& connection, std::uint32_t bytes) {
    FlowSink& sink = *slot;  // payload comes only from a flow that has started
    const Picoseconds now = calendar.now();
    // No program sees an RDMA write, so none can be slow to take it.
    const Picoseconds taken_at = is_tcp ? sink.take(now, bytes) : now;
    if (const auto found = tags.find(connection.peer_address); found != tags.end()) {
      const Tagged from = found->second;
      sink.packet_delivered(
          {from.tag, bytes, bytes, std::nullopt, taken_at - link.time_on_wire(bytes), taken_at});
      calendar.report([&sink, from, lid, sender_port = connection.peer_port, bytes,
                       taken_at](Picoseconds /*time*/) {
        from.ledger->arrived({lid, sender_port}, bytes, [&](Picoseconds offered_at) {
          sink.message_received({.tag = from.tag, .latency = taken_at - offered_at});
        });
      });
    }
    return taken_at;
  };
  const FlowHost at = host_at(port.node);
  FlowListener& listener =
      *listeners_.emplace_back((is_tcp ? listen_for_tcp : listen_for_iwarp)(at, read));
  const TcpPort listening = listener.port();
  FlowChannel::Target& target = flows_[flow].receivers[lid];
  target = {Hosts::address_of(port.node), listening, profile.sl};
  // Senders learn the LID out of band, as those of other transports do. A broadcast ARP request for
  // each pair of hosts would load a large fabric for longer than most runs last.
  if (driver::OffloadDriver::of(at.driver)->is_up()) {
    target.lid = lid;
    ++awaited_;
    listener.when_started([this, &calendar = at.calendar] {
      calendar.report([this](Picoseconds /*time*/) { stop_waiting(); });
    });
  }
  flow_at_[{port.node, listening}] = flow;
  platform_.nic(port.node).card().set_observer(
      [this, host = port.node](wire::ConstBytes packet, Picoseconds latency) {
        time_segment(host, packet, latency);
      });
}

void SocketFlows::add_sender(std::size_t flow, NodeIndex host, TrafficTag tag, FlowSource& source) {
  flows_[flow].tags[Hosts::address_of(host)] = {tag, &sender(flow, host).ledger()};
  unstarted_.emplace_back(&sender(flow, host), &source);
  // Later flows add their listeners in this same instant.
  ++awaited_;
  platform_.calendar().at<&SocketFlows::stop_waiting>(platform_.calendar().now(), this);
}

SocketSender& SocketFlows::sender(std::size_t flow, NodeIndex host) {
  const formats::Scenario& scenario = platform_.scenario();
  return flows_[flow]
      .senders
      .try_emplace(host, host_at(host), scenario.flows[flow].profile, flows_[flow].receivers,
                   2 * scenario.offload.receive_buffer)
      .first->second;
}

void SocketFlows::stop_waiting() {
  if (--awaited_ == 0) {
    for (const auto& [waiting, source] : std::exchange(unstarted_, {})) {
      waiting->start(*source);
    }
  }
}

void SocketFlows::time_segment(NodeIndex host, wire::ConstBytes packet, Picoseconds latency) const {
  using namespace wire;
  if (packet.size() <= ipv4::kBytes + tcp::kBytes) {
    return;
  }
  const ConstBytes segment = packet.subspan(ipv4::kBytes);
  const auto flow = flow_at_.find({host, tcp::kDestinationPort.get(segment)});
  if (flow != flow_at_.end() && segment.size() > std::size_t{tcp::kHeaderWords.get(segment)} * 4) {
    meter_(host, flow->second, latency);
  }
}

}  // namespace verbena::platform
