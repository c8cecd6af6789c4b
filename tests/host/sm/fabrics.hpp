#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/subnet.hpp"

// Subnet models to route, and the means to follow their routes.
namespace verbena::sm::test {

// Nodes gain a port with each cable. GUIDs rise in the order in which nodes are added.
struct Fabric : Subnet {
  std::vector<NodeIndex> add_switches(unsigned count);
  PortRef add_adapter(NodeIndex on_switch, const char* description = "host");
  void cable(NodeIndex one, NodeIndex other);

  std::vector<NodeIndex> switches;
  std::vector<PortRef> hosts;
  std::vector<PortRef> trunks;  // one end of each cable between switches

 private:
  PortRef new_port(NodeIndex node);
};

// All of these come with LIDs.
Fabric ring(unsigned switches);
// The spines are the last switches.
Fabric two_level_tree(unsigned leaves, unsigned spines, unsigned cables, unsigned hosts_per_leaf);
// Which middle switch of a pod serves which cores is shuffled.
Fabric three_level_tree(unsigned radix, std::mt19937& random);
// Connected, with self-loops, parallel cables, switches without hosts and LID ranges.
Fabric random_fabric(std::mt19937& random);
// Still connected, but short of cables and hosts, and with aggregation nodes.
Fabric damaged_tree(std::mt19937& random);

// The switch ports by which a packet leaves, or nothing if it does not arrive at `to`.
std::optional<std::vector<PortRef>> trace(const Subnet& subnet, const LinearTables& tables,
                                          PortRef from, PortRef to, unsigned lid_offset = 0);

// The most routes on one link between switches, when each host sends to all others.
unsigned busiest_link(const Fabric& fabric, const LinearTables& tables);

// The channel dependency graph: which exits wait for credits of which.
class Dependencies {
 public:
  void add(PortRef holder, PortRef awaited) { waits_[holder].insert(awaited); }
  void add(const std::vector<PortRef>& path);
  bool has_cycle() const;

 private:
  std::map<PortRef, std::set<PortRef>> waits_;
};

}  // namespace verbena::sm::test
