#include "verbena/cosim/platform/builtin_manager.hpp"

#include <algorithm>
#include <vector>

namespace verbena::platform {
namespace {

using formats::Topology;

// For each node, the first node of the part of the fabric that it is in. Only switches join parts.
std::vector<NodeIndex> label_parts(const Topology& topology) {
  std::vector<NodeIndex> labels(topology.nodes.size());
  std::vector<bool> seen(labels.size());
  for (std::uint32_t first = 0; first < labels.size(); ++first) {
    if (seen[first]) {
      continue;
    }
    seen[first] = true;
    for (std::vector<NodeIndex> open{NodeIndex{first}}; !open.empty();) {
      const formats::Node& node = topology[open.back()];
      labels[raw(open.back())] = NodeIndex{first};
      open.pop_back();
      for (const formats::Port& port : node.ports) {
        if (port.peer && node.is_switch() && topology[port.peer->node].is_switch() &&
            !seen[raw(port.peer->node)]) {
          seen[raw(port.peer->node)] = true;
          open.push_back(port.peer->node);
        }
      }
    }
  }
  return labels;
}

// By default, on the first host of the part that has the most hosts.
PortRef manager_port(const formats::Scenario& scenario) {
  const Topology& topology = scenario.topology;
  const std::vector<NodeIndex> parts = label_parts(topology);
  const auto part_of = [&](PortRef port) { return raw(parts[raw(topology[port].peer->node)]); };

  std::vector<PortRef> candidates;
  std::vector<std::size_t> hosts_in_part(parts.size());
  const auto& chosen = scenario.manager.host;
  for (const NodeIndex host : chosen ? std::vector{*chosen} : topology.hosts()) {
    if (const auto port = topology[host].first_cabled_port()) {
      ++hosts_in_part[part_of(candidates.emplace_back(host, *port))];
    }
  }
  if (candidates.empty()) {
    throw InputError({scenario.input},
                     "no host has a cable, so the subnet manager has nowhere to run");
  }
  return *std::ranges::max_element(candidates, {},
                                   [&](PortRef port) { return hosts_in_part[part_of(port)]; });
}

}  // namespace

BuiltinManager::BuiltinManager(Platform& platform)
    : platform_(platform),
      port_(manager_port(platform.scenario())),
      nic_(platform.nic(port_.node)),
      manager_(*this, platform.scenario().manager.options) {
  nic_.set_mad_handler([this](const chip::Letter& letter) {
    manager_.receive(letter.mad, letter.peer);
    stop_if_up();
  });
}

void BuiltinManager::bring_up() {
  bringing_up_ = true;
  manager_.sweep();
  platform_.calendar().run_until(kNever);
  if (const auto& failure = manager_.report().failure) {
    throw InputError(platform_.scenario().manager.routing_origin, *failure);
  }
}

void BuiltinManager::send(wire::ConstBytes mad, const wire::MadAddress& to) {
  wire::Mad packet{};
  std::copy_n(mad.begin(), std::min(mad.size(), packet.size()), packet.begin());
  nic_.post_mad(port_.port, packet, to);
}

void BuiltinManager::wake_at(Picoseconds time) {
  platform_.calendar().at<&BuiltinManager::wake>(time, this);
}

void BuiltinManager::wake() {
  manager_.wake();
  stop_if_up();
}

void BuiltinManager::stop_if_up() {
  if (bringing_up_ && !manager_.sweeping()) {
    bringing_up_ = false;
    platform_.calendar().stop();
  }
}

}  // namespace verbena::platform
