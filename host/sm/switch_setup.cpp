#include "verbena/host/sm/switch_setup.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace verbena::sm {
namespace {

namespace switch_info = wire::switch_info;

void set_tops(Agents& agents, PortRef agent, const Node& node, Lid top_lid, unsigned groups) {
  AttributeData info = node.switch_info;
  switch_info::kLinearFdbTop.set(info, top_lid);
  if (node.ports.front().has_capability(wire::port_info::kHasMulticastFdbTop)) {
    switch_info::kMulticastFdbTop.set(info,
                                      groups == 0 ? kLastUnicastLid : multicast_lid(groups - 1));
  }
  if (info != node.switch_info) {
    switch_info::kPortStateChange.set(info, false);  // writing a one would clear it
    agents.ask(agent, set_request(switch_info::kId, info));
  }
}

// Empty blocks are written too: a switch may hold anything there.
void write_linear_table(Agents& agents, PortRef agent, const LinearTable& table) {
  namespace lft = wire::linear_table;
  for (unsigned first = 0; first < table.size(); first += lft::kBlockEntries) {
    AttributeData block{};
    for (unsigned entry = 0; entry < lft::kBlockEntries; ++entry) {
      lft::kPorts[entry].set(block, first + entry < table.size() ? table[first + entry] : kNoPort);
    }
    wire::Mad request = set_request(lft::kId, block);
    wire::mad::kModifier.set(request, first / lft::kBlockEntries);
    agents.ask(agent, request);
  }
}

void write_multicast_table(Agents& agents, PortRef agent, const MulticastTable& table,
                           unsigned groups, unsigned port_count) {
  namespace mft = wire::multicast_table;
  const PortMask one_position{UINT16_MAX};
  for (unsigned first = 0; first < groups; first += mft::kBlockEntries) {
    for (unsigned position = 0; position < mft::positions_for(port_count); ++position) {
      AttributeData block{};
      for (unsigned entry = 0; entry < std::min(mft::kBlockEntries, groups - first); ++entry) {
        if (const auto found = table.find(multicast_lid(first + entry)); found != table.end()) {
          const PortMask mask =
              found->second >> std::size_t{position} * mft::kPortsPerPosition & one_position;
          mft::kMasks[entry].set(block, static_cast<std::uint16_t>(mask.to_ulong()));
        }
      }
      wire::Mad request = set_request(mft::kId, block);
      mft::modifier::kPosition.set(request, position);
      mft::modifier::kBlock.set(request, first / mft::kBlockEntries);
      agents.ask(agent, request);
    }
  }
}

}  // namespace

void program_switch(Agents& agents, const Subnet& subnet, NodeIndex node, const Routes& routes,
                    WarningLog& warnings) {
  const PortRef agent{node, kManagementPort};
  const LinearTable& unicast = routes.unicast[raw(node)];
  const MulticastTable& multicast = routes.multicast[raw(node)];
  const unsigned capacity = switch_info::kMulticastFdbCap.get(subnet[node].switch_info);
  const unsigned groups = std::min(routes.multicast_groups, capacity);
  if (multicast.lower_bound(multicast_lid(groups)) != multicast.end()) {
    warnings.add(fmt::format("{} has room for {} multicast groups and drops the rest",
                             subnet.name(node), capacity));
  }
  set_tops(agents, agent, subnet[node], static_cast<Lid>(unicast.size() - 1), groups);
  write_linear_table(agents, agent, unicast);
  write_multicast_table(agents, agent, multicast, groups, subnet[node].port_count());
}

}  // namespace verbena::sm
