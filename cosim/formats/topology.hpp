#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/link.hpp"

namespace verbena::formats {

// An index into Topology::nodes.
enum class NodeIndex : std::uint32_t {};
// An index into Topology::servers.
enum class ServerIndex : std::uint32_t {};

struct PortRef {
  NodeIndex node{};
  PortNumber port{};

  auto operator<=>(const PortRef&) const = default;
};

// One port, or a whole node.
struct Place {
  NodeIndex node{};
  std::optional<PortNumber> port;
};

struct Port {
  std::optional<PortRef> peer;
  LinkRate rate;  // the best that this end can do
  Guid guid{};    // on a switch, that of port 0
  Lid lid = kNoLid;
  std::uint8_t lmc = 0;
};

struct Node {
  NodeType type = NodeType::kAdapter;
  std::string id;
  std::string description;
  std::string name;  // for reports: one of its names that no other node answers to
  Guid guid{};
  Guid system_guid{};
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;
  bool enhanced_port0 = false;
  bool aggregation_node = false;      // an adapter inside a switch
  std::optional<ServerIndex> server;  // of a host
  std::vector<Port> ports;            // by number; 0 is a switch's own port, and unused elsewhere

  bool is_switch() const { return type == NodeType::kSwitch; }
  unsigned port_count() const { return static_cast<unsigned>(ports.size() - 1); }
  // The port that a host uses.
  std::optional<PortNumber> first_cabled_port() const;
};

// A machine with one or more adapters.
struct Server {
  std::string name;
  std::vector<NodeIndex> adapters;  // in rail order
};

// A checked fabric: each cable is listed at both ends, and GUIDs are set and unique.
struct Topology {
  std::vector<Node> nodes;
  // Every host is in one, if only by itself. They are in the order of their first nodes.
  std::vector<Server> servers;

  const Node& operator[](NodeIndex node) const { return nodes[raw(node)]; }
  const Port& operator[](PortRef ref) const { return (*this)[ref.node].ports[raw(ref.port)]; }
  const Server& operator[](ServerIndex server) const { return servers[raw(server)]; }

  // Null unless the node is a host.
  const Server* server_of(NodeIndex node) const {
    const std::optional<ServerIndex> server = (*this)[node].server;
    return server ? &(*this)[*server] : nullptr;
  }
  std::size_t count(NodeType type) const;
  // One end of each cable.
  std::vector<PortRef> links() const;
  // Of a cabled port: the lower width and the lower speed of the two ends.
  LinkRate link_rate(PortRef end) const;
  // The adapters, less aggregation nodes.
  std::vector<NodeIndex> hosts() const;
  // For a whole node, all its external ports.
  std::vector<PortRef> ports_of(Place place) const;
  // Such as "leaf0:19".
  std::string port_name(PortRef ref) const;
};

// Such as "4xQDR".
std::string to_string(LinkRate rate);

}  // namespace verbena::formats
