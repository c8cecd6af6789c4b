#include "verbena/cosim/analysis/audit/routes.hpp"

#include <algorithm>
#include <utility>

#include "verbena/cosim/analysis/audit/faults.hpp"
#include "verbena/cosim/analysis/route_walker.hpp"
#include "verbena/host/sm/dragonfly_setup.hpp"
#include "verbena/host/sm/lids.hpp"
#include "verbena/host/sm/routing/loaded_tables.hpp"
#include "verbena/host/sm/routing/unicast.hpp"

namespace verbena::audit {
namespace {

sm::PortRef in_subnet(PortRef port) {
  return {static_cast<sm::NodeIndex>(port.node), port.port};
}

// The subnet as a sweep would find it, with the topology's numbering of the nodes. What lies
// outside stays as a router without cables, which routing ignores.
sm::Subnet as_subnet(const Tiers& tiers, PortRef manager) {
  const Topology& topology = tiers.topology();
  sm::Subnet subnet{.manager = in_subnet(manager)};
  for (const formats::Node& node : topology.nodes) {
    subnet[subnet.add(NodeType::kRouter, node.guid, node.port_count())].description =
        node.description;
  }
  for (const PortRef end : with_far_ends(topology, topology.links())) {
    if (!tiers.is_in_subnet(end)) {
      continue;
    }
    const formats::Node& node = topology[end.node];
    subnet.nodes[raw(end.node)].type = node.type;
    subnet[in_subnet(end)].peer = in_subnet(topology[end].peer.value());
    // PortInfo shows FDR10 as QDR.
    LinkRate rate = topology.link_rate(end);
    rate.speed = rate.speed == LaneSpeed::kFdr10 ? LaneSpeed::kQdr : rate.speed;
    subnet[in_subnet(end)].data_rate = rate.data_rate();
    const PortRef end_port = node.is_switch() ? PortRef{end.node, kManagementPort} : end;
    sm::Port& port = subnet[in_subnet(end_port)];
    port.guid = topology[end_port].guid;
    port.lid = topology[end_port].lid;
    port.lmc = topology[end_port].lmc;
  }
  return subnet;
}

template <class LidOf>
std::vector<Routes::Host> hosts_of(const Tiers& tiers, LidOf lid_of) {
  const Topology& topology = tiers.topology();
  std::vector<Routes::Host> hosts;
  for (const NodeIndex host : topology.hosts()) {
    for (const PortRef port : topology.ports_of({host})) {
      if (tiers.is_in_subnet(port) && topology[topology[port].peer->node].is_switch()) {
        hosts.push_back({port, topology[port].peer.value(), lid_of(port)});
      }
    }
  }
  return hosts;
}

}  // namespace

Routes Routes::plan(const formats::Scenario& scenario, const Tiers& tiers, PortRef manager) {
  const sm::Options& options = scenario.manager.options;
  sm::Subnet subnet = as_subnet(tiers, manager);
  const auto& dump = options.tables;
  if (const auto failure = assign_lids(subnet, dump ? dumped_lids(*dump) : sm::LidsByGuid{})) {
    throw InputError({scenario.input}, *failure);
  }
  const sm::AvailableLanes lanes{std::min(scenario.fabric.vls, options.max_operational_vls),
                                 options.qos.has_value()};
  sm::WarningLog warnings;
  sm::UnicastRouting routing =
      dump ? sm::UnicastRouting{"file", adopt_tables(subnet, *dump, warnings)}
           : route_unicast(subnet, options.routing, lanes);
  if (routing.failure) {
    throw InputError(scenario.manager.routing_origin, *routing.failure);
  }
  if (routing.warning) {
    warnings.add(*routing.warning);
  }
  Routes routes{routing.engine, warnings.list(),
                hosts_of(tiers, [&](PortRef port) { return subnet[in_subnet(port)].lid; }),
                std::move(routing.tables)};
  if (routing.shape.dragonfly) {
    for (const sm::DragonflyLanes& node : plan_lanes(subnet, *routing.shape.dragonfly, lanes.vls)) {
      routes.global_ports.push_back(node.global);
    }
  }
  return routes;
}

Routes Routes::read(const platform::Platform& platform, const Tiers& tiers) {
  const Topology& topology = platform.topology();
  Routes routes{
      .hosts = hosts_of(tiers, [&](PortRef port) { return platform.port(port).lid_with(0); }),
      .tables = sm::LinearTables(topology.nodes.size())};
  for (std::uint32_t node = 0; node < topology.nodes.size(); ++node) {
    if (topology.nodes[node].is_switch()) {
      for (const std::uint8_t port : read_linear_table(platform, NodeIndex{node})) {
        routes.tables[node].push_back(PortNumber{port});
      }
    }
  }
  return routes;
}

}  // namespace verbena::audit
