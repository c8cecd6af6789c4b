#include "verbena/host/sm/switch_setup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace verbena::sm {
namespace {

namespace switch_info = wire::switch_info;
namespace mft = wire::multicast_table;

void set_tops(Agents& agents, PortRef agent, Node& node, Lid top_lid, unsigned groups,
              std::function<void()> next) {
  AttributeData info = node.switch_info;
  switch_info::kLinearFdbTop.set(info, top_lid);
  if (node.ports.front().has_capability(wire::port_info::kHasMulticastFdbTop)) {
    switch_info::kMulticastFdbTop.set(info,
                                      groups == 0 ? kLastUnicastLid : multicast_lid(groups - 1));
  }
  if (info == node.switch_info) {
    return next();
  }
  switch_info::kPortStateChange.set(info, false);  // writing a one would clear it
  agents.exchange(agent, set_request(switch_info::kId, info),
                  [&agents, agent, &node, then = std::move(next)](const wire::Mad* response) {
                    if (succeeded(response)) {
                      node.switch_info = data_of(*response);
                    } else {
                      agents.complain(agent, response);
                    }
                    then();
                  });
}

// Empty blocks are written too: a switch may hold anything there.
template <class Predicate>
void write_linear_blocks(Agents& agents, PortRef agent, const PackedTable& table,
                         Predicate is_due) {
  for (unsigned block = 0; block < table.block_count(); ++block) {
    if (is_due(block)) {
      wire::Mad request = set_request(wire::linear_table::kId, table.block(block));
      wire::mad::kModifier.set(request, block);
      agents.ask(agent, request);
    }
  }
}

void write_multicast_table(Agents& agents, PortRef agent, const MulticastTable& table,
                           unsigned groups, unsigned port_count,
                           const std::optional<SwitchTables>& held) {
  for (unsigned block = 0; block * mft::kBlockEntries < groups; ++block) {
    const bool is_known = held && block * mft::kBlockEntries < held->multicast_groups;
    for (unsigned position = 0; position < mft::positions_for(port_count); ++position) {
      const AttributeData data = multicast_block(table, groups, block, position);
      if (!is_known || data != multicast_block(held->multicast, groups, block, position)) {
        wire::Mad request = set_request(mft::kId, data);
        mft::modifier::kPosition.set(request, position);
        mft::modifier::kBlock.set(request, block);
        agents.ask(agent, request);
      }
    }
  }
}

}  // namespace

AttributeData multicast_block(const MulticastTable& table, unsigned groups, unsigned block,
                              unsigned position) {
  const PortMask one_position{UINT16_MAX};
  const unsigned first = block * mft::kBlockEntries;
  const auto end = table.lower_bound(multicast_lid(std::min(first + mft::kBlockEntries, groups)));
  AttributeData data{};
  for (auto entry = table.lower_bound(multicast_lid(first)); entry != end; ++entry) {
    const PortMask mask =
        entry->second >> std::size_t{position} * mft::kPortsPerPosition & one_position;
    mft::kMasks[multicast_number(entry->first) - first].set(
        data, static_cast<std::uint16_t>(mask.to_ulong()));
  }
  return data;
}

void program_switch(Agents& agents, Subnet& subnet, NodeIndex node, const SwitchTables& wanted,
                    const std::optional<SwitchTables>& held, WarningLog& warnings,
                    const std::vector<bool>& first_blocks) {
  const PortRef agent{node, kManagementPort};
  const unsigned capacity = switch_info::kMulticastFdbCap.get(subnet[node].switch_info);
  const unsigned groups = std::min(wanted.multicast_groups, capacity);
  if (wanted.multicast.lower_bound(multicast_lid(groups)) != wanted.multicast.end()) {
    warnings.add(fmt::format("{} has room for {} multicast groups and drops the rest",
                             subnet.name(node), capacity));
  }
  const Lid top_lid = static_cast<Lid>(wanted.unicast.size() - 1);
  const unsigned ports = subnet[node].port_count();
  if (!held) {
    // A lost top is the sign of a reset, so no retry may restore it after blocks were written.
    return set_tops(agents, agent, subnet[node], top_lid, groups,
                    [&agents, agent, wanted, groups, ports, first_blocks] {
                      write_linear_blocks(agents, agent, wanted.unicast, [&](unsigned block) {
                        return block >= first_blocks.size() || first_blocks[block];
                      });
                      write_multicast_table(agents, agent, wanted.multicast, groups, ports, {});
                    });
  }
  set_tops(agents, agent, subnet[node], top_lid, groups, [] {});
  if (&held->unicast != &wanted.unicast) {
    write_linear_blocks(agents, agent, wanted.unicast, [&](unsigned block) {
      return block >= held->unicast.block_count() ||
             wanted.unicast.block(block) != held->unicast.block(block);
    });
  }
  write_multicast_table(agents, agent, wanted.multicast, groups, ports, held);
}

void program_other_blocks(Agents& agents, NodeIndex node, const PackedTable& table,
                          const std::vector<bool>& first_blocks) {
  write_linear_blocks(agents, {node, kManagementPort}, table, [&](unsigned block) {
    return block < first_blocks.size() && !first_blocks[block];
  });
}

}  // namespace verbena::sm
