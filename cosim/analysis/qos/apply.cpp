#include "verbena/cosim/analysis/qos/apply.hpp"

#include <map>
#include <set>
#include <stdexcept>

#include "verbena/cosim/analysis/qos/smp_port.hpp"
#include "verbena/host/sm/discovery.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"
#include "verbena/host/sm/qos_setup.hpp"

namespace verbena::qos_tools {
namespace {

// SELF means the subnet manager's port, and not the one from which the subnet was explored.
sm::Subnet as_its_manager_sees(sm::Subnet subnet) {
  if (subnet.nodes.empty()) {
    throw std::runtime_error("this host's own port does not answer");
  }
  const sm::Port& own = subnet[subnet.manager];
  const Lid manager = wire::port_info::kSmLid.get(own.info);
  if (own.state() != PortState::kActive || manager == kNoLid) {
    throw std::runtime_error("this host's port is not active: a subnet manager must run first");
  }
  for (const sm::PortRef port : subnet.end_ports()) {
    if (subnet[port].has_lid(manager)) {
      subnet.manager = port;
    }
  }
  return subnet;
}

std::set<std::size_t> lines_that_select(const sm::SubnetPolicy& policy, const sm::Node& node,
                                        sm::PortRef port) {
  std::set<std::size_t> lines;
  for (const sm::VlarbScope* scope : policy.vlarb_scopes(port)) {
    lines.insert(scope->origin.line);
  }
  for (unsigned input = 0; input <= (node.is_switch() ? node.port_count() : 0); ++input) {
    for (const sm::Sl2VlScope* scope : policy.sl2vl_scopes(port, static_cast<PortNumber>(input))) {
      lines.insert(scope->origin.line);
    }
  }
  return lines;
}

std::vector<Applied::Scope> selections(const sm::Subnet& subnet, const sm::SubnetPolicy& policy) {
  std::map<std::size_t, std::pair<Origin, std::set<sm::PortRef>>> by_line;
  const auto list = [&](const auto& scopes) {
    for (const auto& scope : scopes) {
      by_line[scope.origin.line].first = scope.origin;
    }
  };
  list(policy.policy().vlarb_scopes);
  list(policy.policy().sl2vl_scopes);
  for (std::uint32_t index = 0; index < subnet.nodes.size(); ++index) {
    const sm::Node& node = subnet.nodes[index];
    for (unsigned number = node.has_enhanced_port0() ? 0 : 1; number <= node.port_count();
         ++number) {
      const sm::PortRef port{sm::NodeIndex{index}, static_cast<PortNumber>(number)};
      if (number != 0 && !subnet[port].peer) {
        continue;
      }
      for (const std::size_t line : lines_that_select(policy, node, port)) {
        by_line[line].second.insert(port);
      }
    }
  }
  std::vector<Applied::Scope> scopes;
  for (const auto& [line, selection] : by_line) {
    scopes.push_back({selection.first});
    for (const sm::PortRef port : selection.second) {
      scopes.back().ports.push_back(subnet.name(port));
    }
  }
  return scopes;
}

}  // namespace

Applied apply(const sm::Options& options, const ApplyTask& task) {
  SmpPort port(task.adapter, task.port);
  sm::SmpQueue queue(port);
  sm::Subnet subnet;
  sm::WarningLog failures;
  sm::Agents agents(queue, subnet, failures);
  bool is_done = false;
  const auto mark_done = [&is_done] { is_done = true; };
  const auto wait = [&] {
    while (!std::exchange(is_done, false)) {
      port.serve(queue);
    }
  };

  sm::Discovery discovery(queue, agents, subnet, failures);
  discovery.start({.on_own_port = [](Guid) {}, .done = mark_done});
  wait();
  const sm::Subnet managed = as_its_manager_sees(subnet);
  const sm::SubnetPolicy policy(managed, options);
  if (task.writes) {
    const auto program = [&](std::size_t node) {
      sm::program_scopes(agents, subnet, static_cast<sm::NodeIndex>(node), policy);
    };
    queue.run({subnet.nodes.size(), program, mark_done});
    wait();
  }
  return {selections(managed, policy), policy.warnings(), failures.list()};
}

}  // namespace verbena::qos_tools
