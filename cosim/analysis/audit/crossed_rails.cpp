#include <fmt/format.h>

#include <algorithm>

#include "verbena/cosim/analysis/audit/faults.hpp"
#include "verbena/cosim/analysis/audit/typical.hpp"
#include "verbena/cosim/formats/servers.hpp"
#include "verbena/cosim/report/wording.hpp"

namespace verbena::audit {
namespace {

// A rail goes by the name of its RDMA devices, or else by its place among a server's adapters.
std::string rail_of(const Topology& topology, NodeIndex host) {
  if (const auto adapter = formats::AdapterDescription::parse(topology[host].description)) {
    return std::string(adapter->device);
  }
  const std::vector<NodeIndex>& adapters = topology.server_of(host)->adapters;
  return std::to_string(std::ranges::find(adapters, host) - adapters.begin());
}

}  // namespace

Faults find_crossed_rails(const Tiers& tiers) {
  if (tiers.all().empty()) {
    return {};
  }
  const Topology& topology = tiers.topology();
  const auto rail_at = [&](PortRef port) { return rail_of(topology, topology[port].peer->node); };
  // Servers of another kind, such as storage with two adapters, name their devices differently.
  const auto rails_at = [&](PortRef port) {
    return topology.server_of(topology[port].peer->node)->adapters.size();
  };
  std::vector<std::string> items;
  std::vector<PortRef> strays;
  std::size_t adapters = 0;
  std::size_t on_their_rail = 0;
  for (const NodeIndex leaf : tiers.all().front()) {
    std::vector<PortRef> ports = tiers.ports(leaf, Direction::kToHost);
    const std::size_t rails = commonest_of(ports, rails_at).value;
    std::erase_if(ports, [&](PortRef port) { return rails < 2 || rails_at(port) * 2 <= rails; });
    const auto rail = commonest_of(ports, rail_at);
    adapters += ports.size();
    if (rail.count * 2 <= ports.size()) {
      continue;
    }
    on_their_rail += rail.count;
    for (const PortRef port : ports) {
      if (rail_at(port) != rail.value) {
        strays.push_back(port);
        items.push_back(fmt::format("{}, of rail {}, is on {}, a leaf of rail {}",
                                    topology[topology[port].peer->node].name, rail_at(port),
                                    topology.port_name(port), rail.value));
      }
    }
  }
  const bool is_cabled_in_rails = on_their_rail * 3 >= adapters * 2;
  if (strays.empty() || !is_cabled_in_rails) {
    return {};
  }
  return {
      {{.kind = "wrong-rail",
        .text = fmt::format("{} {} on the wrong rail: {}. Traffic within such an adapter's rail "
                            "crosses the spines, two more switches, and takes up-links there.",
                            report::counted(strays.size(), "adapter"),
                            strays.size() == 1 ? "is" : "are", itemised(items)),
        .ports = with_far_ends(topology, strays)}}};
}

}  // namespace verbena::audit
