#include "verbena/host/sm/subnet.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace verbena::sm {

bool Node::is_host() const {
  return type == NodeType::kAdapter && description.find("Aggregation Node") == std::string::npos;
}

NodeIndex Subnet::add(NodeType type, Guid guid, unsigned port_count) {
  nodes.push_back({.type = type, .guid = guid, .ports = std::vector<Port>(port_count + 1)});
  return static_cast<NodeIndex>(nodes.size() - 1);
}

void Subnet::connect(PortRef one, PortRef other) {
  (*this)[one].peer = other;
  (*this)[other].peer = one;
}

void Subnet::disconnect(PortRef end) {
  if (const auto peer = (*this)[end].peer) {
    (*this)[*peer].peer.reset();
    (*this)[end].peer.reset();
  }
}

std::vector<PortRef> Subnet::end_ports() const {
  std::vector<PortRef> found;
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    for (unsigned port = 0; port <= nodes[node].port_count(); ++port) {
      if (nodes[node].ports[port].is_end_port()) {
        found.push_back({NodeIndex{node}, static_cast<PortNumber>(port)});
      }
    }
  }
  std::ranges::stable_sort(found, {}, [this](PortRef ref) { return (*this)[ref].guid; });
  return found;
}

std::unordered_map<Guid, PortRef> Subnet::end_ports_by_guid() const {
  std::unordered_map<Guid, PortRef> by_guid;
  for (const PortRef ref : end_ports()) {
    by_guid.emplace((*this)[ref].guid, ref);
  }
  return by_guid;
}

Lid Subnet::top_lid() const {
  unsigned top = 0;
  for (const Node& node : nodes) {
    for (const Port& port : node.ports) {
      if (port.lid != kNoLid) {
        top = std::max(top, raw(port.lid) + port.lid_count() - 1);
      }
    }
  }
  return static_cast<Lid>(top);
}

DirectedRoute Subnet::route_to(PortRef port) const {
  const Node& node = (*this)[port.node];
  const auto& peer = (*this)[port].peer;
  // An end node's ports are each managed through their own cable.
  if (node.is_switch() || port == manager || !peer) {
    return node.route;
  }
  return route_through(*peer);
}

DirectedRoute Subnet::route_through(PortRef exit) const {
  DirectedRoute route = (*this)[exit.node].route;
  route.push_back(exit.port);
  return route;
}

std::string Subnet::name(NodeIndex node) const {
  const Node& named = (*this)[node];
  if (named.description.empty()) {
    return fmt::format("{:#018x}", raw(named.guid));
  }
  return fmt::format("\"{}\" ({:#018x})", named.description, raw(named.guid));
}

std::string Subnet::name(PortRef ref) const {
  if (ref.port == kManagementPort) {
    return name(ref.node);
  }
  return fmt::format("port {} of {}", raw(ref.port), name(ref.node));
}

}  // namespace verbena::sm
