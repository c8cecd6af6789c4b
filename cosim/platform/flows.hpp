#pragma once

#include <deque>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/platform/flow_paths.hpp"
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
    traffic::Destinations reachable = destinations;  // those to which it has a path
  };

  struct Flow {
    const formats::Flow& spec;
    Lid group = kNoLid;
    std::vector<Lid> lids;  // of the receivers that are on the subnet
    std::vector<Sender> senders;
    std::vector<NodeIndex> absent;  // hosts that it names, but whose port is not active
    report::LatencyHistogram latency;
    std::uint64_t bytes_delivered = 0;
    std::optional<FlowPaths> paths;              // if it asked for them
    std::unordered_map<Lid, NodeIndex> host_at;  // of `lids`
    std::set<Sl> sls;                            // that it sends on
  };

  Flows(Platform& platform, Hosts& hosts);
  ~Flows();

  // Before the subnet comes up.
  void create_groups(sm::SubnetManager& manager);
  // For groups that hosts joined themselves.
  void set_group(std::size_t flow_index, Lid group) { flows_[flow_index].group = group; }
  // For path queries to fill.
  std::optional<FlowPaths>& paths(std::size_t flow_index) { return flows_[flow_index].paths; }
  // For opening connections before start().
  SocketFlows& sockets() { return *sockets_; }
  // Once it is up. Only what arrives between the two times is measured.
  void start(Picoseconds measure_from, Picoseconds measure_until);

  std::span<const Flow> all() const { return flows_; }
  const Flow& flow_of(TrafficTag tag) const { return flows_[sources_[raw(tag)].flow]; }
  std::vector<report::FlowResult> results(Picoseconds duration) const;
  // In the measured time so far.
  std::uint64_t bytes_delivered(std::size_t flow_index) const;
  std::optional<PortRef> active_port(NodeIndex host) const;
  // Of a shift or a permutation: each sender's receiver.
  std::vector<traffic::Place> partners(const Flow& flow) const;
  // To one of the sender's reachable destinations.
  traffic::Path path(const Flow& flow, PortRef sender, Lid destination) const;
  // unreachable: pairs of hosts that were granted no path, or share no partition.
  const std::vector<report::Finding>& path_findings() const { return path_findings_; }

 private:
  struct Source final : chip::WorkSource {
    Source(std::size_t flow_index, NodeIndex host_index, const traffic::Application& sender)
        : flow(flow_index), host(host_index), application(sender) {}

    std::optional<SendRequest> next_message(Picoseconds previous_end) override {
      return application.next_message(previous_end);
    }
    void choose_path(Lid destination, chip::SendQueueSetup& setup) const override;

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
    void prefetch(TrafficTag tag) const override {
      sim::prefetch(&sink);
      sim::prefetch(bytes_by_flow.data());
      sim::prefetch(&flows.sources_[raw(tag)].bytes_delivered);
    }

    Flows& flows;
    std::vector<std::uint64_t> bytes_by_flow;
    std::optional<traffic::Sink> sink;
  };

  // For each of the flow's receivers, its place in `lids`.
  std::vector<traffic::Place> enlist_receivers(Flow& flow);
  traffic::Random random_of(const Flow& flow) const;
  void plan(Flow& flow);
  void keep_to_paths(Flow& flow);
  void keep_to_partition(Flow& flow);
  void launch(std::size_t flow_index);

  Platform& platform_;
  std::vector<Flow> flows_;
  std::deque<Source> sources_;       // by tag
  std::vector<Receiver> receivers_;  // by node
  std::deque<std::vector<Lid>> reachable_lids_;
  std::vector<report::Finding> path_findings_;
  Picoseconds measure_from_;
  Picoseconds measure_until_;
  std::unique_ptr<SocketFlows> sockets_;
};

}  // namespace verbena::platform
