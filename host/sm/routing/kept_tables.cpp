#include "verbena/host/sm/routing/kept_tables.hpp"

#include <algorithm>
#include <unordered_map>

namespace verbena::sm {

std::optional<LinearTables> tables_to_keep(const Subnet& now, const Subnet& before,
                                           const PackedTables& tables) {
  std::unordered_map<Guid, std::size_t> old_index;
  for (std::size_t node = 0; node < before.nodes.size(); ++node) {
    old_index.emplace(before.nodes[node].guid, node);
  }
  const auto is_unchanged = [&](const Port& port, const Port& old) {
    const bool has_same_cable = port.peer && old.peer && port.peer->port == old.peer->port &&
                                now[port.peer->node].guid == before[old.peer->node].guid &&
                                port.data_rate == old.data_rate;
    return (!port.peer || has_same_cable) &&
           (!port.is_end_port() || (port.lid == old.lid && port.lmc == old.lmc));
  };
  std::vector<bool> is_present(raw(now.top_lid()) + 1);
  for (const PortRef end_port : now.end_ports()) {
    std::fill_n(is_present.begin() + raw(now[end_port].lid), now[end_port].lid_count(), true);
  }

  LinearTables kept;
  for (const Node& node : now.nodes) {
    const auto old = old_index.find(node.guid);
    if (old == old_index.end() ||
        !std::ranges::equal(node.ports, before.nodes[old->second].ports, is_unchanged)) {
      return std::nullopt;
    }
    LinearTable& table = kept.emplace_back(tables[old->second].unpack());
    table.resize(std::min(table.size(), is_present.size()));
    for (std::size_t lid = 0; lid < table.size(); ++lid) {
      table[lid] = is_present[lid] ? table[lid] : kNoPort;
    }
  }
  return kept;
}

}  // namespace verbena::sm
