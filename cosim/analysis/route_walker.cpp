#include "verbena/cosim/analysis/route_walker.hpp"

#include "verbena/firmware/regs/forwarding.hpp"

namespace verbena::platform {

std::vector<std::uint8_t> read_linear_table(const Platform& platform, NodeIndex node) {
  namespace forwarding = regs::forwarding;
  std::vector<std::uint8_t> table(raw(platform.peek<forwarding::Limits>({node}).linear_top) + 1U);
  platform.peek(node, forwarding::LinearTable::kPlace.address(), table);
  return table;
}

RouteWalker::RouteWalker(const Platform& platform)
    : platform_(platform), nodes_(platform.topology().nodes.size()) {
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    nodes_[index].is_switch = platform.topology().nodes[index].is_switch();
  }
}

const Route& RouteWalker::follow(PortRef entry, Lid destination) {
  walk(entry, destination, Extent::kWholeRoute);
  return route_;
}

Route::Outcome RouteWalker::outcome(PortRef entry, Lid destination) {
  walk(entry, destination, Extent::kUntilKnown);
  return route_.outcome;
}

PortNumber RouteWalker::output(NodeIndex node, Lid destination) {
  if (nodes_[raw(node)].chip == nullptr) {
    read_switch(node);
  }
  return nodes_[raw(node)].chip->linear_output(destination);
}

void RouteWalker::walk(PortRef entry, Lid destination, Extent extent) {
  ++walks_;
  route_.crossings.clear();
  route_.end = entry;
  std::optional<Route::Outcome> result;
  while (!result) {
    result = advance(destination, extent);
  }
  route_.outcome = *result;
  for (const Crossing& crossing : route_.crossings) {
    Node& node = nodes_[raw(crossing.output.node)];
    node.destination = destination;
    node.outcome = *result;
  }
}

// Extends the route by one switch, or returns its outcome if it goes no further.
std::optional<Route::Outcome> RouteWalker::advance(Lid destination, Extent extent) {
  using enum Route::Outcome;
  const PortRef at = route_.end;
  Node& node = nodes_[raw(at.node)];
  if (!node.is_switch) {
    return platform_.port(at).has_lid(destination) ? kArrives : kDeadEnd;
  }
  if (node.walk == walks_) {
    return kLoop;
  }
  if (extent == Extent::kUntilKnown && node.destination == destination) {
    return node.outcome;
  }
  const PortRef out{at.node, output(at.node, destination)};
  if (out.port == kManagementPort) {
    return platform_.port(out).has_lid(destination) ? kArrives : kDeadEnd;
  }
  if (raw(out.port) >= node.peers.size() || !node.peers[raw(out.port)]) {
    return kDeadEnd;
  }
  node.walk = walks_;
  route_.crossings.push_back({at.port, out});
  route_.end = *node.peers[raw(out.port)];
  return std::nullopt;
}

void RouteWalker::read_switch(NodeIndex index) {
  Node& node = nodes_[raw(index)];
  node.chip = &dynamic_cast<const chip::SwitchChip&>(platform_.chip(index));
  node.peers.resize(platform_.topology()[index].port_count() + 1U);
  for (unsigned number = 1; number < node.peers.size(); ++number) {
    if (const PortRef out{index, static_cast<PortNumber>(number)};
        platform_.port(out).state() == PortState::kActive) {
      node.peers[number] = platform_.peer(out);
    }
  }
}

}  // namespace verbena::platform
