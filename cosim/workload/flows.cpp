#include "verbena/cosim/workload/flows.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "verbena/cosim/workload/socket_flows.hpp"

namespace verbena::platform {
namespace {

using traffic::Pattern;
using traffic::Place;
using traffic::Random;

// By name, so that adding a flow leaves the others' draws as they were.
std::uint64_t stream_key(const std::string& name) {
  std::uint64_t key = 0;
  for (const char letter : name) {
    key = Random::mix(key + static_cast<unsigned char>(letter));
  }
  return key;
}

std::vector<Guid> port_guids(const formats::Topology& topology, std::span<const NodeIndex> hosts) {
  std::vector<Guid> guids;
  for (const NodeIndex host : hosts) {
    if (const auto port = topology[host].first_cabled_port()) {
      guids.push_back(topology[PortRef{host, *port}].guid);
    }
  }
  return guids;
}

QpType qp_type_of(Transport transport) {
  if (transport == Transport::kRc) {
    return QpType::kRc;
  }
  return transport == Transport::kUc ? QpType::kUc : QpType::kUd;
}

// Among the receivers.
std::vector<Place> places_of_senders(const formats::Flow& spec) {
  std::unordered_map<NodeIndex, std::size_t> places;  // in spec.to
  for (const NodeIndex host : spec.to) {
    places.emplace(host, places.size());
  }
  std::vector<Place> own_places;
  for (const NodeIndex host : spec.from) {
    const auto place = places.find(host);
    own_places.push_back(place == places.end() ? Place{} : place->second);
  }
  return own_places;
}

}  // namespace

Flows::Flows(Platform& platform, Hosts& hosts)
    : platform_(platform),
      hosts_(hosts),
      receivers_(platform.topology().nodes.size(), Receiver(*this)),
      meter_(platform.calendar()) {
  flows_.reserve(platform.scenario().flows.size());
  for (const formats::Flow& spec : platform.scenario().flows) {
    flows_.push_back({.spec = spec});
  }
  enable_light_contexts();
  sockets_ = std::make_unique<SocketFlows>(
      platform, hosts, [this](NodeIndex host, std::size_t flow, Picoseconds latency) {
        meter_.count_latency(receivers_[raw(host)].partition, flow, latency);
      });
}

Flows::~Flows() = default;

// The commands wait for firmware to boot, and are done long before the subnet is up.
void Flows::enable_light_contexts() {
  constexpr std::int64_t kTries = 8;
  std::uint8_t longest_timeout = 0;
  for (const Flow& flow : flows_) {
    if (!traffic::is_offloaded(flow.spec.profile.transport)) {
      longest_timeout = std::max(longest_timeout, flow.spec.profile.ack_timeout);
      light_hosts_.insert(flow.spec.from.begin(), flow.spec.from.end());
      light_hosts_.insert(flow.spec.to.begin(), flow.spec.to.end());
    }
  }
  for (const NodeIndex host : light_hosts_) {
    hosts_.driver(host).workload_queues.enable_light_contexts(
        nanoseconds(std::int64_t{4096} << longest_timeout) * kTries);
  }
}

void Flows::set_group(std::size_t flow_index, Lid group) {
  Flow& flow = flows_[flow_index];
  if (std::exchange(flow.group, group) != group) {
    for (const NodeIndex host : flow.spec.to) {
      hosts_.driver(host).workload_queues.join(group);
    }
  }
}

void Flows::create_groups(sm::SubnetManager& manager) {
  for (Flow& flow : flows_) {
    if (flow.spec.profile.pattern == Pattern::kMulticast) {
      set_group(&flow - flows_.data(),
                manager.add_group({port_guids(platform_.topology(), flow.spec.to),
                                   port_guids(platform_.topology(), flow.spec.from)}));
    }
  }
}

void Flows::start(Picoseconds measure_from, Picoseconds measure_until) {
  for (const NodeIndex host : light_hosts_) {
    if (hosts_.driver(host).workload_queues.was_refused()) {
      throw InputError({platform_.scenario().input},
                       "the firmware of " + platform_.topology()[host].name +
                           " cannot enable the light contexts that flows use; build it again "
                           "against this Verbena");
    }
  }
  started_at_ = platform_.calendar().now();
  for (std::uint32_t node = 0; node < receivers_.size(); ++node) {
    receivers_[node].partition = platform_.calendar(NodeIndex{node}).partition();
  }
  const formats::Scenario& scenario = platform_.scenario();
  const Random seed(scenario.run.seed);
  for (const formats::Sink& sink : scenario.sinks) {
    for (const NodeIndex host : sink.hosts) {
      receivers_[raw(host)].sink.emplace(sink.profile, seed.fork(raw(host)));
      platform_.nic(host).bus().set_sink(receivers_[raw(host)]);
    }
  }
  for (std::size_t index = 0; index < flows_.size(); ++index) {
    Flow& flow = flows_[index];
    plan(flow);
    if (flow.paths) {
      keep_to_paths(flow);
    } else {
      flow.sls.set(raw(flow.spec.profile.sl));
    }
    if (flow.group != kNoLid) {
      keep_to_partition(flow);
    }
    launch(index);
  }
  meter_.start(flows_.size());
  meter_.measure(measure_from, measure_until);
}

void Flows::measure(Picoseconds from, Picoseconds until) {
  meter_.measure(from, until);
  for (Receiver& receiver : receivers_) {
    receiver.bytes_by_flow.clear();
    receiver.wire_bytes = 0;
  }
}

void Flows::end_job(std::size_t flow_index) {
  const Flow& flow = flows_[flow_index];
  for (std::size_t sender = 0; sender < flow.senders.size(); ++sender) {
    sources_[raw(flow.first_tag) + sender].message_due = kNever;
  }
}

Random Flows::random_of(const Flow& flow) const {
  return Random(platform_.scenario().run.seed).fork(stream_key(flow.spec.name));
}

std::vector<Place> Flows::partners(const Flow& flow) const {
  return traffic::choose_partners(flow.spec.profile, places_of_senders(flow.spec),
                                  flow.spec.to.size(), random_of(flow));
}

std::optional<PortRef> Flows::active_port(NodeIndex host) const {
  const auto number = platform_.topology()[host].first_cabled_port();
  if (!number || platform_.port({host, *number}).state() != PortState::kActive) {
    return std::nullopt;
  }
  return PortRef{host, *number};
}

// Hosts learn each other's LIDs out of band, as the ranks of an MPI job do.
std::vector<Place> Flows::enlist_receivers(Flow& flow) {
  std::vector<Place> present;
  for (const NodeIndex host : flow.spec.to) {
    if (const auto port = active_port(host)) {
      present.emplace_back(flow.lids.size());
      flow.lids.push_back(platform_.peek<regs::port::Address>(*port).lid);
      flow.host_at[flow.lids.back()] = host;
      if (traffic::is_offloaded(flow.spec.profile.transport)) {
        sockets_->add_receiver(&flow - flows_.data(), *port, flow.lids.back(),
                               receivers_[raw(host)]);
      } else {
        platform_.nic(host).set_receiver(receivers_[raw(host)]);
      }
    } else {
      present.emplace_back();
      flow.absent.push_back(host);
    }
  }
  return present;
}

void Flows::plan(Flow& flow) {
  const formats::Flow& spec = flow.spec;
  const std::vector<Place> present = enlist_receivers(flow);
  const std::vector<Place> own_places = places_of_senders(spec);
  const bool paired = traffic::has_fixed_partner(spec.profile.pattern);
  const std::vector<Place> chosen = paired ? partners(flow) : std::vector<Place>();
  for (std::size_t i = 0; i < spec.from.size(); ++i) {
    const auto port = active_port(spec.from[i]);
    if (!port) {
      if (!own_places[i]) {
        flow.absent.push_back(spec.from[i]);
      }
      continue;
    }
    traffic::Destinations to{flow.lids, own_places[i] ? present[*own_places[i]] : Place{},
                             static_cast<std::uint32_t>(i)};
    if (paired) {
      const Place partner = chosen[i] ? present[*chosen[i]] : Place{};
      to = {partner ? to.lids.subspan(*partner, 1) : std::span<const Lid>()};
    } else if (spec.profile.pattern == Pattern::kMulticast && to.size() > 0) {
      to = {{&flow.group, flow.group == kNoLid ? 0U : 1U}};
    }
    if (to.size() > 0) {
      flow.senders.push_back({*port, to});
    }
  }
}

void Flows::launch(std::size_t flow_index) {
  Flow& flow = flows_[flow_index];
  flow.first_tag = static_cast<TrafficTag>(sources_.size());
  const traffic::Profile& profile = flow.spec.profile;
  const Mtu mtu = platform_.scenario().fabric.mtu;
  const Random random = random_of(flow);
  for (const Sender& sender : flow.senders) {
    const PortRef port = sender.port;
    traffic::Application::PathFinder path_to;
    if (flow.paths || profile.query.pkey) {
      path_to = [this, &flow, port](Lid lid) { return path(flow, port, lid); };
    }
    const auto link = platform_.peek<regs::port::PhyStatus>(port);
    const auto tag = static_cast<TrafficTag>(sources_.size());
    Source& source = sources_.emplace_back(
        flow_index, port.node,
        traffic::Application(profile, sender.reachable,
                             platform_.port(port).phy().usable_rate({link.width, link.speed}),
                             {profile.sl, mtu}, random.fork(raw(port.node)), path_to));
    meter_.add_sender(flow_index, started_at_ + profile.start);
    if (traffic::is_offloaded(profile.transport)) {
      offloaded_sources_.emplace(platform_.peek<regs::port::Address>(port).lid, tag);
      sockets_->add_sender(flow_index, port.node, tag, source);
    } else if (!flow.spec.carries_job) {
      source.sender.emplace(platform_.nic(port.node), platform_.calendar(port.node),
                            chip::ChannelSetup{port.port, qp_type_of(profile.transport),
                                               profile.ack_timeout, profile.ack_every, tag},
                            source);
    }
  }
}

}  // namespace verbena::platform
