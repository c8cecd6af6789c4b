#include "verbena/host/sm/policy/memberships.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace verbena::sm {
namespace {

// OpenSM sorts partitions by their bytes in network order, so the default one is the last.
std::uint16_t opensm_order(PKey key) {
  return std::rotl(raw(partition_of(key)), 8);
}

// What the file has given one port so far.
struct Holdings {
  std::map<PKey, bool> full_by_partition;
  PKey at_index0 = kDefaultPartition;

  void add(const Partitions::Entry& entry) {
    full_by_partition[entry.partition] = entry.member.full;
    if (entry.member.at_index0) {
      at_index0 = entry.partition;
    } else if (at_index0 == entry.partition) {
      at_index0 = kDefaultPartition;
    }
  }

  std::vector<PKey> table() const {
    std::vector<PKey> keys;
    keys.reserve(full_by_partition.size());
    for (const auto& [partition, full] : full_by_partition) {
      keys.push_back(full ? as_full(partition) : partition);
    }
    std::ranges::sort(keys, {}, [this](PKey key) {
      return std::pair(partition_of(key) != at_index0, opensm_order(key));
    });
    return keys;
  }
};

bool is_of_kind(const Node& node, PartitionMember::Kind kind) {
  using enum PartitionMember::Kind;
  return kind == kAll || (kind == kAdapters && node.type == NodeType::kAdapter) ||
         (kind == kSwitches && node.is_switch()) ||
         (kind == kRouters && node.type == NodeType::kRouter);
}

std::map<PortRef, Holdings> deal_out(const Subnet& subnet, const Partitions& partitions,
                                     Warnings& warnings) {
  const std::vector<PortRef> end_ports = subnet.end_ports();
  const auto by_guid = subnet.end_ports_by_guid();
  std::map<PortRef, Holdings> holdings;
  for (const Partitions::Entry& entry : partitions.entries) {
    const PartitionMember& member = entry.member;
    if (member.kind == PartitionMember::Kind::kManager) {
      holdings[subnet.manager].add(entry);
    } else if (member.kind != PartitionMember::Kind::kPort) {
      for (const PortRef port : end_ports) {
        if (is_of_kind(subnet[port.node], member.kind)) {
          holdings[port].add(entry);
        }
      }
    } else if (const auto port = by_guid.find(member.guid); port != by_guid.end()) {
      holdings[port->second].add(entry);
    } else {
      warn(warnings, member.origin, fmt::format("no port has the GUID {:#x}", raw(member.guid)));
    }
  }
  return holdings;
}

}  // namespace

Memberships::Memberships(const Subnet& subnet, const Partitions* partitions, Warnings& warnings) {
  if (partitions == nullptr) {
    members_[kDefaultPartition] = subnet.end_ports();
    return;
  }
  for (const auto& [port, holdings] : deal_out(subnet, *partitions, warnings)) {
    for (const auto& [partition, full] : holdings.full_by_partition) {
      members_[partition].push_back(port);
    }
    std::vector<PKey>& keys = tables_[port] = holdings.table();
    const unsigned capacity = wire::node_info::kPartitionCap.get(subnet[port.node].node_info);
    if (capacity != 0 && keys.size() > capacity) {
      warn(warnings, {partitions->file},
           fmt::format("{} is in {} partitions, and its table holds {}", subnet.name(port),
                       keys.size(), capacity));
      // Without the default partition it could not reach the manager.
      if (capacity > 1 && partition_of(keys.back()) == kDefaultPartition) {
        keys[capacity - 1] = keys.back();
      }
      keys.resize(capacity);
    }
  }
}

std::span<const PKey> Memberships::table(PortRef end_port) const {
  const auto found = tables_.find(end_port);
  return found == tables_.end() ? std::span(&kDefaultPKey, 1) : std::span(found->second);
}

std::optional<PKey> Memberships::entry(PortRef end_port, PKey key) const {
  const std::span<const PKey> keys = table(end_port);
  const auto found = std::ranges::find(keys, partition_of(key), partition_of);
  return found == keys.end() ? std::nullopt : std::optional(*found);
}

bool Memberships::share(PortRef one, PortRef other, PKey key) const {
  const auto ours = entry(one, key);
  const auto theirs = entry(other, key);
  return ours && theirs && (is_full(*ours) || is_full(*theirs));
}

std::optional<PKey> Memberships::common(PortRef one, PortRef other) const {
  std::optional<PKey> first;
  for (const PKey key : table(one)) {
    if ((!first || opensm_order(key) < opensm_order(*first)) && share(one, other, key)) {
      first = key;
    }
  }
  return first;
}

bool Memberships::acquainted(PortRef one, PortRef other) const {
  return one == other || common(one, other).has_value();
}

}  // namespace verbena::sm
