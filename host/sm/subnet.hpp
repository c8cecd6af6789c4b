#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/firmware/wire/units.hpp"

namespace verbena::sm {

using AttributeData = std::array<std::uint8_t, wire::smp::kDataBytes>;

// The port by which an SMP leaves each node on its way, starting with the manager's.
using DirectedRoute = std::vector<PortNumber>;

// An index into Subnet::nodes.
enum class NodeIndex : std::uint32_t {};

struct PortRef {
  NodeIndex node{};
  PortNumber port{};

  auto operator<=>(const PortRef&) const = default;
};

struct Port {
  std::optional<PortRef> peer;
  // Only end ports have a GUID and LIDs: a switch's port 0, and the other nodes' cabled ports.
  Guid guid{};
  Lid lid = kNoLid;
  std::uint8_t lmc = 0;
  AttributeData info{};    // PortInfo as the port last reported it
  BitRate data_rate;       // of its link, for routing; 0 if it is not known
  bool holds_qos = false;  // its tables are as an earlier sweep wrote them

  bool is_end_port() const { return guid != Guid{}; }
  unsigned lid_count() const { return 1U << lmc; }
  bool has_lid(Lid any) const { return raw(any) >> lmc == raw(lid) >> lmc; }
  // kNoChange if the port has not reported.
  PortState state() const { return wire::port_info::kState.get(info); }
  bool has_capability(std::uint32_t bit) const {
    return (wire::port_info::kCapabilityMask.get(info) & bit) != 0;
  }
};

struct Node {
  NodeType type = NodeType::kAdapter;
  Guid guid{};
  std::string description;
  std::vector<Port> ports;    // by number; 0 is a switch's own port, and unused elsewhere
  AttributeData node_info{};  // as read through the port by which it was first found
  AttributeData switch_info{};
  DirectedRoute route;  // by which it was first found

  bool is_switch() const { return type == NodeType::kSwitch; }
  unsigned port_count() const { return static_cast<unsigned>(ports.size() - 1); }
  bool has_enhanced_port0() const { return wire::switch_info::kEnhancedPort0.get(switch_info); }
  // An adapter that runs applications, unlike the aggregation node inside a switch.
  bool is_host() const;
};

// What a sweep found.
struct Subnet {
  std::vector<Node> nodes;
  PortRef manager;

  Node& operator[](NodeIndex node) { return nodes[raw(node)]; }
  const Node& operator[](NodeIndex node) const { return nodes[raw(node)]; }
  Port& operator[](PortRef ref) { return (*this)[ref.node].ports[raw(ref.port)]; }
  const Port& operator[](PortRef ref) const { return (*this)[ref.node].ports[raw(ref.port)]; }

  NodeIndex add(NodeType type, Guid guid, unsigned port_count);
  void connect(PortRef one, PortRef other);
  void disconnect(PortRef end);

  // In the order of their GUIDs.
  std::vector<PortRef> end_ports() const;
  std::unordered_map<Guid, PortRef> end_ports_by_guid() const;
  // The highest LID in use.
  Lid top_lid() const;

  // The route to the agent that manages `port`.
  DirectedRoute route_to(PortRef port) const;
  // The route to whatever is cabled to `exit`, a switch's port or the manager's.
  DirectedRoute route_through(PortRef exit) const;

  // For messages.
  std::string name(NodeIndex node) const;
  std::string name(PortRef ref) const;
};

}  // namespace verbena::sm
