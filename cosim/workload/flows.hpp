#pragma once

#include <bitset>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/platform/hosts.hpp"
#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/results.hpp"
#include "verbena/cosim/workload/channel_sender.hpp"
#include "verbena/cosim/workload/delivery_meter.hpp"
#include "verbena/cosim/workload/flow_paths.hpp"
#include "verbena/host/sm/subnet_manager.hpp"
#include "verbena/host/workload/application.hpp"
#include "verbena/host/workload/sink.hpp"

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

  using MessageHandler = std::function<void(NodeIndex receiver, const chip::ReceivedMessage&)>;

  struct Flow {
    // The SLs that it sends on.
    std::vector<Sl> service_levels() const {
      std::vector<Sl> used;
      for (std::size_t sl = 0; sl < sls.size(); ++sl) {
        if (sls[sl]) {
          used.push_back(static_cast<Sl>(sl));
        }
      }
      return used;
    }

    const formats::Flow& spec;
    Lid group = kNoLid;
    std::vector<Lid> lids;  // of the receivers that are on the subnet
    std::vector<Sender> senders;
    std::vector<NodeIndex> absent;  // hosts that it names, but whose port is not active
    bool has_losses = false;
    TrafficTag first_tag{};            // of its first sender; the others follow
    std::unique_ptr<FlowPaths> paths;  // if it asked for them
    std::map<Lid, NodeIndex> host_at;  // of `lids`
    std::bitset<16> sls;               // that it sends on
  };

  // How far a flow has come.
  struct Progress {
    bool has_ended = true;     // its senders have no message left, posted or not
    std::uint64_t due = 0;     // messages that should arrive, of those posted so far
    Picoseconds latest_post;   // of the messages that its senders hold, which may lie ahead
    double share_drawn = 0;    // of a finite flow's messages
    double backlog_bytes = 0;  // that wait at its senders
  };

  struct LostPacket {
    TrafficTag tag;
    Lid slid;
    Lid dlid;
  };

  Flows(Platform& platform, Hosts& hosts);
  ~Flows();

  // Before the subnet comes up.
  void create_groups(sm::SubnetManager& manager);
  // For groups that hosts joined themselves.
  void set_group(std::size_t flow_index, Lid group);
  // For path queries to fill.
  std::unique_ptr<FlowPaths>& paths(std::size_t flow_index) { return flows_[flow_index].paths; }
  // For a flow that carries a job.
  void attach_job(std::size_t flow_index, MessageHandler job) {
    jobs_[flow_index] = std::move(job);
  }
  void end_job(std::size_t flow_index);
  // For opening connections before start().
  SocketFlows& sockets() { return *sockets_; }
  // Once it is up. Only what arrives between the two times is measured.
  void start(Picoseconds measure_from, Picoseconds measure_until);
  // Forgets what has been measured, and sets new times.
  void measure(Picoseconds from, Picoseconds until);

  std::span<const Flow> all() const { return flows_; }
  const Flow& flow_of(TrafficTag tag) const { return flows_[sources_[raw(tag)].flow]; }
  DeliveryMeter::Totals delivered(const Flow& flow) const {
    return meter_.totals(&flow - flows_.data());
  }
  DeliveryMeter& meter() { return meter_; }
  // Call it once: it moves the latencies out of the flows.
  std::vector<report::FlowResult> take_results(Picoseconds duration);
  // kNever until start().
  Picoseconds started_at() const { return started_at_; }
  // When the earliest of the messages that its senders drew last is posted; kNever if all have
  // ended.
  Picoseconds next_message_due(const Flow& flow) const;
  Progress progress(const Flow& flow) const;
  // When the last message of a finite flow arrived, if all have.
  std::optional<Picoseconds> finished_at(const Flow& flow) const;
  // True if it had delivered all its messages by then.
  bool was_over_by(const Flow& flow, Picoseconds time) const;
  // Of the senders that had any, after take_results().
  std::vector<std::pair<NodeIndex, Spells>> stalls(const Flow& flow) const;
  // Adds the indices of the flows that the packet may belong to.
  void note_loss(const LostPacket& packet, Picoseconds time, std::set<std::size_t>& flows);
  std::optional<PortRef> active_port(NodeIndex host) const;
  // Of a shift or a permutation: each sender's receiver.
  std::vector<traffic::Place> partners(const Flow& flow) const;
  // To one of the sender's reachable destinations.
  traffic::Path path(const Flow& flow, PortRef sender, Lid destination) const;
  // unreachable: pairs of hosts that were granted no path, or share no partition.
  const std::vector<report::Finding>& path_findings() const { return path_findings_; }

 private:
  struct Source final : FlowSource {
    Source(std::size_t flow_index, NodeIndex host_index, const traffic::Application& drawn)
        : flow(flow_index), host(host_index), application(drawn) {}

    std::optional<SendRequest> next_message(Picoseconds previous_end) override {
      const std::optional<SendRequest> message = application.next_message(previous_end);
      message_due = message ? message->posted_at : kNever;
      return message;
    }
    const traffic::Path& path() const override { return application.path(); }
    Picoseconds offered_at() const override { return application.offered_at(); }

    std::optional<ChannelSender> sender;  // unless it is over TCP or iWARP, or carries a job
    std::size_t flow;
    NodeIndex host;
    Picoseconds message_due;
    traffic::Application application;
  };

  struct Receiver final : FlowSink {
    explicit Receiver(Flows& owner) : flows(owner) {}

    Picoseconds take(Picoseconds time, std::uint32_t bytes) override {
      return sink ? sink->take(time, bytes) : time;
    }
    void packet_delivered(const chip::Delivery& delivery) override;
    void message_received(const chip::ReceivedMessage& message) override;

    Flows& flows;
    sim::PartitionId partition{};
    std::map<std::size_t, std::uint64_t> bytes_by_flow;
    std::uint64_t wire_bytes = 0;
    std::optional<traffic::Sink> sink;
  };

  // For each of the flow's receivers, its place in `lids`.
  std::vector<traffic::Place> enlist_receivers(Flow& flow);
  traffic::Random random_of(const Flow& flow) const;
  void add_reordering(std::vector<report::FlowResult>& results) const;
  std::vector<double> wire_bytes_by_host() const;
  void enable_light_contexts();
  void plan(Flow& flow);
  void keep_to_paths(Flow& flow);
  void keep_to_partition(Flow& flow);
  void launch(std::size_t flow_index);

  Platform& platform_;
  Hosts& hosts_;
  std::set<NodeIndex> light_hosts_;  // of the flows over RC, UC and UD
  std::vector<Flow> flows_;
  std::unordered_map<std::size_t, MessageHandler> jobs_;  // by the flow that carries them
  std::deque<Source> sources_;                            // by tag
  std::vector<Receiver> receivers_;                       // by node
  std::deque<std::vector<Lid>> reachable_lids_;
  std::vector<report::Finding> path_findings_;
  // Packets of TCP and iWARP carry no tag, and are known by their source LID.
  std::unordered_multimap<Lid, TrafficTag> offloaded_sources_;
  Picoseconds started_at_ = kNever;
  DeliveryMeter meter_;
  std::unique_ptr<SocketFlows> sockets_;
};

}  // namespace verbena::platform
