// Options and scopes: the tables that a port is given.

#include <algorithm>
#include <bit>

#include "verbena/host/sm/policy/subnet_policy.hpp"

namespace verbena::sm {

void SubnetPolicy::index_scopes() {
  vlarb_by_node_.resize(subnet_.nodes.size());
  sl2vl_by_node_.resize(subnet_.nodes.size());
  const auto note = [this](auto& by_node, const auto& scope, const GroupList& list, bool across) {
    for (const std::size_t group : list) {
      for (const PortRef port : groups_.ports(group)) {
        const std::optional<PortRef> selected = across ? subnet_[port].peer : port;
        if (!selected) {
          continue;
        }
        auto& scopes = by_node[raw(selected->node)];
        if (scopes.empty() || scopes.back() != &scope) {
          scopes.push_back(&scope);
        }
      }
    }
  };
  for (const VlarbScope& scope : policy_->vlarb_scopes) {
    note(vlarb_by_node_, scope, scope.groups, false);
    note(vlarb_by_node_, scope, scope.across, true);
  }
  for (const Sl2VlScope& scope : policy_->sl2vl_scopes) {
    const GroupList& across = scope.across_to.empty() ? scope.across_from : scope.across_to;
    note(sl2vl_by_node_, scope, scope.groups.empty() ? across : scope.groups, scope.groups.empty());
  }
}

bool SubnetPolicy::may_have_scopes(NodeIndex node) const {
  return !vlarb_by_node_[raw(node)].empty() || !sl2vl_by_node_[raw(node)].empty();
}

std::vector<const VlarbScope*> SubnetPolicy::vlarb_scopes(PortRef port) const {
  std::vector<const VlarbScope*> found;
  for (const VlarbScope* scope : vlarb_by_node_[raw(port.node)]) {
    if (groups_.contains(scope->groups, port) || groups_.is_across(scope->across, port)) {
      found.push_back(scope);
    }
  }
  return found;
}

std::vector<const Sl2VlScope*> SubnetPolicy::sl2vl_scopes(PortRef output, PortNumber input) const {
  const auto allows = [this](const NumberSet& numbers, const GroupList& across, PortRef port) {
    return (numbers.empty() || numbers.contains(raw(port.port))) &&
           (across.empty() || groups_.is_across(across, port));
  };
  std::vector<const Sl2VlScope*> found;
  for (const Sl2VlScope* scope : sl2vl_by_node_[raw(output.node)]) {
    if ((scope->groups.empty() || groups_.contains(scope->groups, output)) &&
        allows(scope->to, scope->across_to, output) &&
        allows(scope->from, scope->across_from, {output.node, input})) {
      found.push_back(scope);
    }
  }
  return found;
}

bool SubnetPolicy::has_same_scopes(PortRef port, const SubnetPolicy& earlier,
                                   NodeIndex then) const {
  if (!may_have_scopes(port.node) && !earlier.may_have_scopes(then)) {
    return true;
  }
  const PortRef old{then, port.port};
  for (unsigned number = 0; number <= subnet_[port.node].port_count(); ++number) {
    const auto input = static_cast<PortNumber>(number);
    if (sl2vl_scopes(port, input) != earlier.sl2vl_scopes(old, input)) {
      return false;
    }
  }
  return vlarb_scopes(port) == earlier.vlarb_scopes(old);
}

const PortQos& qos_of(const QosOptions& options, const Node& node, PortNumber port) {
  if (node.is_switch()) {
    return port == kManagementPort ? options.switch_port0 : options.switch_external;
  }
  return node.type == NodeType::kRouter ? options.router : options.adapter;
}

const PortQos& SubnetPolicy::options_of(PortRef port) const {
  return qos_of(qos_.value(), subnet_[port.node], port.port);
}

PortQos SubnetPolicy::arbitration(PortRef port) const {
  PortQos qos = options_of(port);
  for (const VlarbScope* scope : vlarb_scopes(port)) {
    qos.high = scope->high.value_or(qos.high);
    qos.low = scope->low.value_or(qos.low);
    qos.high_limit = scope->high_limit.value_or(qos.high_limit);
  }
  return qos;
}

const Sl2VlTable& SubnetPolicy::sl2vl(PortRef output, PortNumber input) const {
  const std::vector<const Sl2VlScope*> scopes = sl2vl_scopes(output, input);
  return scopes.empty() ? options_of(output).sl2vl : scopes.back()->table;
}

Vl fold_vl(Vl vl, VlCount operational) {
  return static_cast<Vl>(raw(vl) & (std::bit_ceil(count_of(operational)) - 1));
}

}  // namespace verbena::sm
