#include "verbena/cosim/formats/topology.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace verbena::formats {

std::optional<PortNumber> Node::first_cabled_port() const {
  for (unsigned port = 1; port < ports.size(); ++port) {
    if (ports[port].peer) {
      return static_cast<PortNumber>(port);
    }
  }
  return std::nullopt;
}

std::size_t Topology::count(NodeType type) const {
  return std::ranges::count(nodes, type, &Node::type);
}

std::vector<PortRef> Topology::links() const {
  std::vector<PortRef> ends;
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    for (unsigned port = 1; port < nodes[node].ports.size(); ++port) {
      const PortRef end{NodeIndex{node}, static_cast<PortNumber>(port)};
      if (const auto& peer = (*this)[end].peer; peer && end < *peer) {
        ends.push_back(end);
      }
    }
  }
  return ends;
}

LinkRate Topology::link_rate(PortRef end) const {
  const Port& near = (*this)[end];
  const Port& far = (*this)[near.peer.value()];
  return {std::min(near.rate.width, far.rate.width), std::min(near.rate.speed, far.rate.speed)};
}

std::vector<NodeIndex> Topology::hosts() const {
  std::vector<NodeIndex> found;
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    if (nodes[node].type == NodeType::kAdapter && !nodes[node].aggregation_node) {
      found.push_back(NodeIndex{node});
    }
  }
  return found;
}

std::vector<PortRef> Topology::ports_of(Place place) const {
  if (place.port) {
    return {{place.node, *place.port}};
  }
  std::vector<PortRef> ports;
  for (unsigned port = 1; port <= (*this)[place.node].port_count(); ++port) {
    ports.push_back({place.node, static_cast<PortNumber>(port)});
  }
  return ports;
}

std::string Topology::port_name(PortRef ref) const {
  return fmt::format("{}:{}", (*this)[ref.node].name, raw(ref.port));
}

std::string to_string(LinkRate rate) {
  return fmt::format("{}x{}", raw(rate.width), kLaneSpeeds[raw(rate.speed)].name);
}

}  // namespace verbena::formats
