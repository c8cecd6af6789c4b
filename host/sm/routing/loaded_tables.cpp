#include "verbena/host/sm/routing/loaded_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

namespace verbena::sm {
namespace {

class Translator {
 public:
  Translator(const Subnet& subnet, std::span<const LoadedTable> dump)
      : subnet_(subnet), ports_(subnet.end_ports_by_guid()), dumped_(dumped_lids(dump)) {}

  // Entries that name their port come second, to win over a bare LID that has changed hands.
  void copy(const LoadedTable& from, LinearTable& to) {
    for (const LoadedTable::Route& route : from.routes) {
      if (route.destination == Guid{} && is_unicast(route.lid) && raw(route.lid) < to.size()) {
        to[raw(route.lid)] = route.port;
      }
    }
    for (const LoadedTable::Route& route : from.routes) {
      if (route.destination != Guid{} && is_unicast(route.lid)) {
        follow(route, to);
      }
    }
  }

  const std::set<Guid>& absent() const { return absent_; }

 private:
  void follow(const LoadedTable::Route& route, LinearTable& to) {
    const auto found = ports_.find(route.destination);
    if (found == ports_.end()) {
      absent_.insert(route.destination);
      return;
    }
    const Port& port = subnet_[found->second];
    const unsigned offset = raw(route.lid) - raw(dumped_.at(route.destination));
    if (offset < port.lid_count()) {
      to[raw(port.lid) + offset] = route.port;
    }
  }

  const Subnet& subnet_;
  std::unordered_map<Guid, PortRef> ports_;
  LidsByGuid dumped_;
  std::set<Guid> absent_;
};

}  // namespace

LidsByGuid dumped_lids(std::span<const LoadedTable> dump) {
  LidsByGuid lids;
  for (const LoadedTable& table : dump) {
    for (const LoadedTable::Route& route : table.routes) {
      if (route.destination != Guid{} && is_unicast(route.lid)) {
        Lid& base = lids.try_emplace(route.destination, route.lid).first->second;
        base = std::min(base, route.lid);
      }
    }
  }
  return lids;
}

LinearTables adopt_tables(const Subnet& subnet, std::span<const LoadedTable> dump,
                          WarningLog& warnings) {
  LinearTables tables(subnet.nodes.size());
  const LinearTable no_routes(raw(subnet.top_lid()) + 1, kNoPort);
  std::unordered_map<Guid, std::uint32_t> switches;  // tools print either of a switch's GUIDs
  for (std::uint32_t node = 0; node < subnet.nodes.size(); ++node) {
    if (subnet.nodes[node].is_switch()) {
      switches.emplace(subnet.nodes[node].ports.front().guid, node);
      switches[subnet.nodes[node].guid] = node;
    }
  }

  Translator translator(subnet, dump);
  for (const LoadedTable& table : dump) {
    const auto found = switches.find(table.switch_guid);
    if (found == switches.end()) {
      warnings.add(fmt::format("the loaded routes have a table for {:#018x}, which was not found",
                               raw(table.switch_guid)));
      continue;
    }
    tables[found->second].resize(no_routes.size(), kNoPort);
    translator.copy(table, tables[found->second]);
  }

  for (std::uint32_t node = 0; node < subnet.nodes.size(); ++node) {
    if (subnet.nodes[node].is_switch() && tables[node].empty()) {
      warnings.add(fmt::format("the loaded routes have no table for {}, so it forwards nothing",
                               subnet.name(NodeIndex{node})));
      tables[node] = no_routes;
    }
  }
  if (const std::set<Guid>& absent = translator.absent(); !absent.empty()) {
    warnings.add(fmt::format(
        "loaded routes to ports that were not found are dropped: {:#018x}{}", raw(*absent.begin()),
        absent.size() > 1 ? fmt::format(" and {} more", absent.size() - 1) : ""));
  }
  return tables;
}

}  // namespace verbena::sm
