#include "verbena/cosim/workload/host_kinds.hpp"

#include <map>

#include "verbena/cosim/platform/manager_port.hpp"

namespace verbena::platform {
namespace {

struct HostTraits {
  LinkWidth width;
  LaneSpeed speed;
  std::vector<PKey> pkeys;
  std::vector<bool> in_groups;
  std::vector<bool> in_scopes;

  bool operator<(const HostTraits& other) const {
    return std::tie(width, speed, pkeys, in_groups, in_scopes) <
           std::tie(other.width, other.speed, other.pkeys, other.in_groups, other.in_scopes);
  }
};

// A scope may map an SL to VL15 at either end of one host's cable, and so deny that host its paths.
std::vector<bool> part_in_scopes(const sm::SubnetPolicy& policy, sm::PortRef own,
                                 sm::PortRef peer) {
  const sm::PortGroups& groups = policy.groups();
  std::vector<bool> parts;
  for (const sm::Sl2VlScope& scope : policy.policy().sl2vl_scopes) {
    for (const sm::PortRef port : {own, peer}) {
      parts.insert(parts.end(),
                   {groups.contains(scope.groups, port), groups.is_across(scope.across_from, port),
                    groups.is_across(scope.across_to, port), scope.from.contains(raw(port.port)),
                    scope.to.contains(raw(port.port))});
    }
  }
  return parts;
}

HostTraits traits_of(const Platform& platform, const sm::SubnetPolicy& policy, PortRef port) {
  const auto link = platform.peek<regs::port::PhyStatus>(port);
  HostTraits traits{link.width, link.speed};
  for (unsigned index = 0; index < regs::port::Pkey::kCount; ++index) {
    traits.pkeys.push_back(platform.port(port).pkey_at(index));
  }
  traits.in_groups = groups_of_rules(policy, in_outline(port));
  traits.in_scopes =
      part_in_scopes(policy, in_outline(port), in_outline(*platform.topology()[port].peer));
  return traits;
}

}  // namespace

sm::Subnet outline_subnet(const formats::Scenario& scenario) {
  sm::Subnet subnet;
  for (const formats::Node& node : scenario.topology.nodes) {
    sm::Node& added = subnet[subnet.add(node.type, node.guid, node.port_count())];
    added.description = node.description;
    for (unsigned number = 0; number <= node.port_count(); ++number) {
      const formats::Port& port = node.ports[number];
      if (port.peer) {
        added.ports[number].peer = in_outline(*port.peer);
      }
      if (node.is_switch() ? number == 0 : port.peer.has_value()) {
        added.ports[number].guid = port.guid;
      }
    }
  }
  subnet.manager = in_outline(manager_port(scenario));
  return subnet;
}

std::vector<bool> groups_of_rules(const sm::SubnetPolicy& policy, sm::PortRef end_port) {
  std::vector<bool> has_port;
  for (const sm::MatchRule& rule : policy.policy().rules) {
    for (const sm::GroupList* groups : {&rule.sources, &rule.destinations}) {
      has_port.push_back(policy.groups().contains_end(*groups, end_port));
    }
  }
  return has_port;
}

sm::PathRequest request_of(const sm::SubnetPolicy& policy, const traffic::Profile& profile,
                           sm::PortRef from, sm::PortRef to) {
  const traffic::PathQuery& query = profile.query;
  sm::PathRequest request{from, to, query.service_id, query.qos_class, query.pkey};
  if (const auto table = policy.memberships().table(from);
      traffic::is_offloaded(profile.transport) && !table.empty()) {
    request.pkey = sm::as_full(table.front());
  }
  return request;
}

bool policy_is_known(const formats::ManagerSettings& manager) {
  return manager.kind == formats::Manager::kBuiltin || manager.options.qos_policy ||
         (manager.kind == formats::Manager::kOpenSm &&
          !manager.file_options.contains("qos_policy_file") &&
          !manager.file_options.contains("partition_config_file"));
}

sm::Options options_in_force(const formats::ManagerSettings& manager) {
  sm::Options options = manager.options;
  if (manager.kind == formats::Manager::kOpenSm && options.qos_policy) {
    sm::QosPolicy policy = *options.qos_policy;
    policy.vlarb_scopes.clear();
    policy.sl2vl_scopes.clear();
    if (!policy.refused_by_opensm.empty()) {
      options.qos_policy.reset();
    } else {
      options.qos_policy = std::make_shared<const sm::QosPolicy>(std::move(policy));
    }
  }
  return options;
}

std::shared_ptr<const HostKinds> sort_into_kinds(const Platform& platform, const Flows& flows) {
  const formats::ManagerSettings& manager = platform.scenario().manager;
  const sm::Subnet subnet = outline_subnet(platform.scenario());
  const sm::SubnetPolicy policy(subnet, manager.options);
  const auto kinds = std::make_shared<HostKinds>();
  std::map<HostTraits, NodeIndex> first_with;
  for (const formats::Node& node : platform.topology().nodes) {
    const auto index = static_cast<NodeIndex>(kinds->size());
    const auto port = node.is_switch() ? std::nullopt : flows.active_port(index);
    kinds->push_back(
        port ? first_with.emplace(traits_of(platform, policy, *port), index).first->second : index);
  }
  return kinds;
}

}  // namespace verbena::platform
