#include "verbena/host/sm/routing/switch_graph.hpp"

#include <algorithm>
#include <cmath>

namespace verbena::sm {

SwitchGraph::SwitchGraph(const Subnet& subnet)
    : index_of(subnet.nodes.size()), top_lid(subnet.top_lid()) {
  std::vector<NodeIndex> nodes;
  for (std::uint32_t node = 0; node < subnet.nodes.size(); ++node) {
    if (subnet.nodes[node].is_switch()) {
      nodes.push_back(NodeIndex{node});
    }
  }
  std::ranges::sort(nodes, {}, [&](NodeIndex node) { return subnet[node].guid; });
  for (const NodeIndex node : nodes) {
    index_of[raw(node)] = size();
    switches.push_back({.node = node});
  }
  for (SwitchIndex from = 0; from < size(); ++from) {
    add_links(subnet, from);
  }
  weigh_links(subnet);
  add_destinations(subnet);
}

void SwitchGraph::add_links(const Subnet& subnet, SwitchIndex from) {
  const NodeIndex node = switches[from].node;
  for (unsigned port = 1; port <= subnet[node].port_count(); ++port) {
    const auto& peer = subnet[node].ports[port].peer;
    if (peer && peer->node != node && subnet[peer->node].is_switch()) {
      switches[from].links.push_back(static_cast<LinkIndex>(links.size()));
      links.push_back({index_of[raw(peer->node)], static_cast<PortNumber>(port), peer->port});
    }
  }
}

void SwitchGraph::weigh_links(const Subnet& subnet) {
  constexpr std::uint32_t kResolution = 8;
  const auto gbps = [&](const Link& link) {
    return subnet[PortRef{switches[link.to].node, link.far_port}].data_rate.gigabits_per_second;
  };
  if (links.empty()) {
    return;
  }
  const auto [slowest, fastest] = std::ranges::minmax(links, {}, gbps);
  has_mixed_rates = gbps(slowest) > 0 && gbps(slowest) < gbps(fastest);
  if (has_mixed_rates) {
    lightest = kResolution;
    for (Link& link : links) {
      link.weight = static_cast<std::uint32_t>(std::lround(lightest * gbps(fastest) / gbps(link)));
    }
  }
}

void SwitchGraph::add_destinations(const Subnet& subnet) {
  std::vector<SwitchIndex> by_first_host;
  for (const PortRef end_port : subnet.end_ports()) {
    const auto exit = delivering_port(subnet, end_port);
    if (!exit || subnet[end_port].lid == kNoLid) {
      continue;
    }
    const SwitchIndex index = index_of[raw(exit->node)];
    Switch& last_hop = switches[index];
    Destination destination{exit->port, subnet[end_port].lid, subnet[end_port].lid_count()};
    if (subnet[end_port.node].is_host()) {
      destination.host = last_hop.hosts++;
      if (last_hop.hosts == 1) {
        by_first_host.push_back(index);
      }
    }
    last_hop.destinations.push_back(destination);
  }
  for (const SwitchIndex index : by_first_host) {
    for (Destination& destination : switches[index].destinations) {
      if (destination.host) {
        *destination.host += hosts;
      }
    }
    hosts += switches[index].hosts;
  }
}

std::vector<SwitchIndex> SwitchGraph::neighbours(SwitchIndex of) const {
  std::vector<SwitchIndex> found;
  found.reserve(switches[of].links.size());
  for (const LinkIndex link : switches[of].links) {
    found.push_back(links[link].to);
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::vector<Hops> SwitchGraph::distances(std::span<const SwitchIndex> sources) const {
  std::vector<Hops> distance(size(), kUnreachable);
  std::vector<SwitchIndex> reached(sources.begin(), sources.end());
  for (const SwitchIndex source : sources) {
    distance[source] = 0;
  }
  for (std::size_t next = 0; next < reached.size() && reached.size() < size(); ++next) {
    const SwitchIndex from = reached[next];
    for (const LinkIndex link : switches[from].links) {
      const SwitchIndex to = links[link].to;
      if (distance[to] == kUnreachable) {
        distance[to] = distance[from] + 1;
        reached.push_back(to);
      }
    }
  }
  return distance;
}

std::optional<PortRef> SwitchGraph::delivering_port(const Subnet& subnet, PortRef end_port) {
  const auto exit = subnet[end_port.node].is_switch() ? end_port : subnet[end_port].peer;
  return exit && subnet[exit->node].is_switch() ? exit : std::nullopt;
}

}  // namespace verbena::sm
