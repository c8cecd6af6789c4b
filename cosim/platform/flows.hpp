#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "verbena/cosim/platform/hosts.hpp"
#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/results.hpp"
#include "verbena/host/sm/subnet_manager.hpp"
#include "verbena/host/traffic/application.hpp"
#include "verbena/host/traffic/sink.hpp"

namespace verbena::platform {

class SocketFlows;

// Runs a scenario's flows on the platform's hosts, and measures what arrives.
class Flows {
 public:
  // One host's part in one flow.
  struct Sender {
    PortRef port;
    traffic::Destinations destinations;
  };

  struct Flow {
    const formats::Flow& spec;
    Lid group = kNoLid;
    std::vector<Lid> lids;  // of the receivers that are on the subnet
    std::vector<Sender> senders;
    std::vector<NodeIndex> absent;  // hosts that it names, but whose port is not active
    report::LatencyHistogram latency;
    std::uint64_t bytes_delivered = 0;
  };

  Flows(Platform& platform, Hosts& hosts);
  ~Flows();

  // Before the subnet comes up.
  void create_groups(sm::SubnetManager& manager);
  // For groups that hosts joined themselves.
  void set_group(std::size_t flow_index, Lid group) { flows_[flow_index].group = group; }
  // Once it is up. Only what arrives between the two times is measured.
  void start(Picoseconds measure_from, Picoseconds measure_until);

  std::span<const Flow> all() const { return flows_; }
  const Flow& flow_of(TrafficTag tag) const { return flows_[sources_[raw(tag)].flow]; }
  std::vector<report::FlowResult> results(Picoseconds duration) const;
  // In the measured time so far.
  std::uint64_t bytes_delivered(std::size_t flow_index) const;
  std::optional<PortRef> active_port(NodeIndex host) const;

 private:
  struct Source final : chip::WorkSource {
    Source(std::size_t flow_index, NodeIndex host_index, const traffic::Application& sender)
        : flow(flow_index), host(host_index), application(sender) {}

    std::optional<SendRequest> next_message(Picoseconds previous_end) override {
      return application.next_message(previous_end);
    }

    std::size_t flow;
    NodeIndex host;
    std::uint64_t bytes_delivered = 0;
    traffic::Application application;
  };

  struct Receiver final : chip::PayloadSink {
    explicit Receiver(Flows& owner) : flows(owner) {}

    Picoseconds take(Picoseconds time, std::uint32_t bytes) override {
      return sink ? sink->take(time, bytes) : time;
    }
    void delivered(const chip::Delivery& delivery) override;

    Flows& flows;
    std::vector<std::uint64_t> bytes_by_flow;
    std::optional<traffic::Sink> sink;
  };

  // For each of the flow's receivers, its place in `lids`.
  std::vector<traffic::Place> enlist_receivers(Flow& flow);
  void plan(Flow& flow, traffic::Random random);
  void launch(std::size_t flow_index, traffic::Random random);

  Platform& platform_;
  std::vector<Flow> flows_;
  std::deque<Source> sources_;       // by tag
  std::vector<Receiver> receivers_;  // by node
  Picoseconds measure_from_;
  Picoseconds measure_until_;
  std::unique_ptr<SocketFlows> sockets_;
};

}  // namespace verbena::platform
