#include "verbena/host/sm/policy/port_groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "verbena/host/text/text.hpp"

namespace verbena::sm {
namespace {

// Finds the ports that a group's keys name, apart from its node types.
class GroupResolver {
 public:
  GroupResolver(const Subnet& subnet, const Partitions* partitions, const Memberships& memberships,
                Warnings& warnings)
      : subnet_(subnet), partitions_(partitions), memberships_(memberships), warnings_(warnings) {
    // Of nodes that share a description, OpenSM takes the first by the GUID's network bytes.
    const auto order = [&](NodeIndex node) { return __builtin_bswap64(raw(subnet[node].guid)); };
    for (std::uint32_t index = 0; index < subnet.nodes.size(); ++index) {
      const NodeIndex node{index};
      Described& known =
          described_.try_emplace(subnet[node].description, Described{node}).first->second;
      known.node = std::ranges::min(known.node, node, {}, order);
      ++known.count;
    }
  }

  std::vector<PortRef> resolve(const QosGroup& group) {
    found_.clear();
    for (const auto& guids : group.guids) {
      add_guids(guids);
    }
    for (const auto& name : group.port_names) {
      add_named(name);
    }
    for (const auto& name : group.partitions) {
      add_partition(name);
    }
    for (const auto& pkeys : group.pkeys) {
      add_pkeys(pkeys);
    }
    if (group.has_manager) {
      found_.push_back(subnet_.manager);
    }
    std::ranges::sort(found_);
    found_.erase(std::unique(found_.begin(), found_.end()), found_.end());
    return found_;
  }

  std::optional<Stated<std::string>> missing_port;

 private:
  struct Described {
    NodeIndex node;
    unsigned count = 0;
  };

  void add_guids(const Stated<NumberSet>& guids) {
    const auto guid_of = [this](PortRef port) { return raw(subnet_[port].guid); };
    for (const auto [first, last] : guids.value.ranges()) {
      const auto begin = std::ranges::lower_bound(end_ports_, first, {}, guid_of);
      const auto end = std::ranges::upper_bound(end_ports_, last, {}, guid_of);
      found_.insert(found_.end(), begin, end);
      if (begin == end) {
        warn(warnings_, guids.origin,
             first == last ? fmt::format("no port has the GUID {:#x}", first)
                           : fmt::format("no port has a GUID from {:#x} to {:#x}", first, last));
      }
    }
  }

  void add_named(const Stated<PortName>& name) {
    const std::string shown = text::quote(name.value.description);
    const auto known = described_.find(name.value.description);
    if (known == described_.end()) {
      return warn(warnings_, name.origin, "no node has the description " + shown);
    }
    const PortRef port{known->second.node, name.value.port};
    const Node& node = subnet_[port.node];
    if (known->second.count > 1) {
      warn(warnings_, name.origin,
           fmt::format("{} nodes have the description {}; as in OpenSM, only {:#x} counts",
                       known->second.count, shown, raw(node.guid)));
    }
    if (raw(port.port) <= node.port_count() && (node.is_switch() || subnet_[port].is_end_port())) {
      found_.push_back(port);
    } else if (!missing_port) {
      missing_port = {fmt::format("{} has no port {} in the subnet", shown, raw(port.port)),
                      name.origin};
    }
  }

  void add_partition(const Stated<std::string>& name) {
    std::optional<PKey> key;
    if (partitions_ != nullptr) {
      key = partitions_->find(name.value);
    } else if (name.value == "Default") {
      key = kDefaultPartition;
    }
    if (!key || !add_members(*key, *key)) {
      warn(warnings_, name.origin, "no port is in a partition named " + text::quote(name.value));
    }
  }

  void add_pkeys(const Stated<NumberSet>& pkeys) {
    for (const auto [first, last] : pkeys.value.ranges()) {
      if (!add_members(static_cast<PKey>(first), static_cast<PKey>(last))) {
        warn(warnings_, pkeys.origin,
             first == last
                 ? fmt::format("no port has the P_Key {:#06x}", first)
                 : fmt::format("no port has a P_Key from {:#06x} to {:#06x}", first, last));
      }
    }
  }

  bool add_members(PKey first, PKey last) {
    const auto& members = memberships_.members();
    const auto begin = members.lower_bound(first);
    const auto end = members.upper_bound(last);
    std::for_each(begin, end, [this](const auto& partition) {
      found_.insert(found_.end(), partition.second.begin(), partition.second.end());
    });
    return begin != end;
  }

  const Subnet& subnet_;
  const Partitions* partitions_;
  const Memberships& memberships_;
  Warnings& warnings_;
  std::vector<PortRef> end_ports_ = subnet_.end_ports();
  std::unordered_map<std::string_view, Described> described_;
  std::vector<PortRef> found_;
};

}  // namespace

PortGroups::PortGroups(const Subnet& subnet, const QosPolicy& policy, const Partitions* partitions,
                       const Memberships& memberships, Warnings& warnings)
    : subnet_(subnet), policy_(policy) {
  if (policy.groups.empty()) {
    return;
  }
  GroupResolver resolver(subnet, partitions, memberships, warnings);
  for (const QosGroup& group : policy.groups) {
    named_.push_back(resolver.resolve(group));
  }
  missing_port_ = resolver.missing_port;
}

std::vector<PortRef> PortGroups::ports(std::size_t group) const {
  std::vector<NodeIndex> nodes;
  if (policy_.groups[group].node_types.empty()) {
    std::ranges::transform(named_[group], std::back_inserter(nodes), &PortRef::node);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  } else {
    for (std::uint32_t node = 0; node < subnet_.nodes.size(); ++node) {
      nodes.push_back(NodeIndex{node});
    }
  }
  const GroupList only{group};
  std::vector<PortRef> found;
  for (const NodeIndex node : nodes) {
    for (unsigned number = 0; number <= subnet_[node].port_count(); ++number) {
      const PortRef port{node, static_cast<PortNumber>(number)};
      if ((subnet_[port].peer || subnet_[port].is_end_port()) && contains(only, port)) {
        found.push_back(port);
      }
    }
  }
  return found;
}

bool PortGroups::contains(const GroupList& any_of, PortRef port) const {
  return std::ranges::any_of(any_of, [&](std::size_t group) {
    return policy_.groups[group].node_types.contains(subnet_[port.node].type) ||
           std::ranges::binary_search(named_[group], port) ||
           std::ranges::binary_search(named_[group], PortRef{port.node, kManagementPort});
  });
}

bool PortGroups::is_across(const GroupList& any_of, PortRef port) const {
  const auto& peer = subnet_[port].peer;
  return peer && contains(any_of, *peer);
}

bool PortGroups::contains_end(const GroupList& any_of, PortRef end_port) const {
  const auto names_the_switch = [&](std::size_t group) {
    return std::ranges::binary_search(named_[group], end_port.node, {}, &PortRef::node);
  };
  return contains(any_of, end_port) ||
         (subnet_[end_port.node].is_switch() && std::ranges::any_of(any_of, names_the_switch));
}

}  // namespace verbena::sm
