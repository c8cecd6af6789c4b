#include "host/sm/fabrics.hpp"

#include <algorithm>

#include "verbena/host/sm/lids.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm::test {
namespace {

bool is_connected(const Subnet& subnet) {
  const SwitchIndex first = 0;
  return std::ranges::max(SwitchGraph(subnet).distances({&first, 1})) != kUnreachable;
}

void add_hosts(Fabric& fabric, const std::vector<NodeIndex>& switches, unsigned on_each) {
  for (const NodeIndex node : switches) {
    for (unsigned host = 0; host < on_each; ++host) {
      fabric.add_adapter(node);
    }
  }
}

}  // namespace

std::vector<NodeIndex> Fabric::add_switches(unsigned count) {
  std::vector<NodeIndex> added(count);
  for (NodeIndex& node : added) {
    node = add(NodeType::kSwitch, Guid{nodes.size() + 1}, 0);
    nodes.back().ports[0].guid = nodes.back().guid;
    switches.push_back(node);
  }
  return added;
}

PortRef Fabric::add_adapter(NodeIndex on_switch, const char* description) {
  const PortRef port = new_port(add(NodeType::kAdapter, Guid{nodes.size() + 1}, 0));
  nodes.back().description = description;
  (*this)[port].guid = nodes.back().guid;
  connect(port, new_port(on_switch));
  if (nodes.back().is_host()) {
    hosts.push_back(port);
  }
  return port;
}

void Fabric::cable(NodeIndex one, NodeIndex other) {
  trunks.push_back(new_port(one));
  connect(trunks.back(), new_port(other));
}

PortRef Fabric::new_port(NodeIndex node) {
  (*this)[node].ports.emplace_back();
  return {node, static_cast<PortNumber>((*this)[node].port_count())};
}

Fabric ring(unsigned switches) {
  Fabric fabric;
  add_hosts(fabric, fabric.add_switches(switches), 2);
  for (unsigned i = 0; i < switches; ++i) {
    fabric.cable(fabric.switches[i], fabric.switches[(i + 1) % switches]);
  }
  assign_lids(fabric);
  return fabric;
}

Fabric two_level_tree(unsigned leaves, unsigned spines, unsigned cables, unsigned hosts_per_leaf) {
  Fabric fabric;
  const std::vector<NodeIndex> lower = fabric.add_switches(leaves);
  add_hosts(fabric, lower, hosts_per_leaf);
  for (const NodeIndex spine : fabric.add_switches(spines)) {
    for (unsigned i = 0; i < leaves * cables; ++i) {
      fabric.cable(lower[i / cables], spine);
    }
  }
  assign_lids(fabric);
  return fabric;
}

Fabric three_level_tree(unsigned radix, std::mt19937& random) {
  const unsigned half = radix / 2;
  Fabric fabric;
  const std::vector<NodeIndex> cores = fabric.add_switches(half * half);
  for (unsigned pod = 0; pod < radix; ++pod) {
    const std::vector<NodeIndex> leaves = fabric.add_switches(half);
    add_hosts(fabric, leaves, half);
    std::vector<NodeIndex> middle = fabric.add_switches(half);
    for (unsigned i = 0; i < half * half; ++i) {
      fabric.cable(leaves[i / half], middle[i % half]);
    }
    std::shuffle(middle.begin(), middle.end(), random);
    for (unsigned i = 0; i < half * half; ++i) {
      fabric.cable(middle[i / half], cores[i]);
    }
  }
  assign_lids(fabric);
  return fabric;
}

Fabric random_fabric(std::mt19937& random) {
  Fabric fabric;
  std::vector<NodeIndex> switches = fabric.add_switches(1 + static_cast<unsigned>(random() % 24));
  std::shuffle(switches.begin(), switches.end(), random);
  const auto any = [&] { return switches[random() % switches.size()]; };
  for (std::size_t i = 1; i < switches.size(); ++i) {
    fabric.cable(switches[i], switches[random() % i]);
  }
  for (auto extra = random() % (2 * switches.size()); extra > 0; --extra) {
    const NodeIndex one = any();
    fabric.cable(one, any());
  }
  for (auto hosts = 1 + random() % 20; hosts > 0; --hosts) {
    const PortRef host = fabric.add_adapter(any());
    fabric[host].lmc = random() % 4 == 0 ? 2 : 0;
  }
  assign_lids(fabric);
  return fabric;
}

Fabric damaged_tree(std::mt19937& random) {
  Fabric fabric = random() % 2 == 0 ? two_level_tree(6, 4, 1 + random() % 2, 4)
                                    : three_level_tree(random() % 4 == 0 ? 6 : 4, random);
  for (auto cuts = random() % 8; cuts > 0; --cuts) {
    const PortRef end = fabric.trunks[random() % fabric.trunks.size()];
    const auto peer = fabric[end].peer;
    fabric.disconnect(end);
    if (!is_connected(fabric)) {
      fabric.connect(end, *peer);
    }
  }
  std::shuffle(fabric.hosts.begin(), fabric.hosts.end(), random);
  for (auto missing = random() % 8; missing > 0; --missing) {
    fabric.disconnect(fabric.hosts.back());
    fabric[fabric.hosts.back()] = {};
    fabric.hosts.pop_back();
  }
  for (const NodeIndex node : fabric.switches) {
    fabric.add_adapter(node, "Aggregation Node");
  }
  assign_lids(fabric);
  return fabric;
}

std::optional<std::vector<PortRef>> trace(const Subnet& subnet, const LinearTables& tables,
                                          PortRef from, PortRef to, unsigned lid_offset) {
  std::vector<PortRef> path;
  NodeIndex at = subnet[from.node].is_switch() ? from.node : subnet[from].peer->node;
  while (subnet[at].is_switch() && path.size() <= subnet.nodes.size()) {
    const PortRef exit{at, tables[raw(at)].at(raw(subnet[to].lid) + lid_offset)};
    if (exit.port == kNoPort) {
      break;
    }
    path.push_back(exit);
    if (exit == to || subnet[exit].peer == to) {
      return path;
    }
    if (!subnet[exit].peer) {
      break;
    }
    at = subnet[exit].peer->node;
  }
  return std::nullopt;
}

unsigned busiest_link(const Fabric& fabric, const LinearTables& tables) {
  std::map<PortRef, unsigned> load;
  unsigned busiest = 0;
  for (const PortRef from : fabric.hosts) {
    for (const PortRef to : fabric.hosts) {
      std::vector<PortRef> path = trace(fabric, tables, from, to).value();
      path.pop_back();
      for (const PortRef exit : path) {
        busiest = std::max(busiest, ++load[exit]);
      }
    }
  }
  return busiest;
}

void Dependencies::add(const std::vector<PortRef>& path) {
  for (std::size_t hop = 1; hop < path.size(); ++hop) {
    add(path[hop - 1], path[hop]);
  }
}

// Exits that wait for nothing can drain. Whatever never can is on a cycle or behind one.
bool Dependencies::has_cycle() const {
  auto blocked = waits_;
  for (bool progress = true; progress;) {
    progress = false;
    for (const auto& [holder, awaited] : waits_) {
      if (std::ranges::none_of(awaited, [&](PortRef exit) { return blocked.contains(exit); })) {
        progress |= blocked.erase(holder) != 0;
      }
    }
  }
  return !blocked.empty();
}

}  // namespace verbena::sm::test
