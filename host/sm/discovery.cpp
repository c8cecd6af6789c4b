#include "verbena/host/sm/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace verbena::sm {
namespace {

namespace node_info = wire::node_info;

bool link_is_up(const Port& port) {
  return port.state() >= PortState::kInit;
}

bool has_reported(const Port& port) {
  return port.state() != PortState::kNoChange;
}

// The manager programs only linear forwarding tables.
bool can_forward(const Node& node) {
  return wire::switch_info::kLinearFdbCap.get(node.switch_info) != 0;
}

bool is_plausible(const AttributeData& info, bool over_a_cable) {
  const NodeType type = node_info::kNodeType.get(info);
  const unsigned ports = node_info::kPortCount.get(info);
  const unsigned local_port = raw(node_info::kLocalPort.get(info));
  const unsigned lowest_port = over_a_cable || type != NodeType::kSwitch ? 1 : 0;
  return type >= NodeType::kAdapter && type <= NodeType::kRouter && ports <= kMaxPorts &&
         local_port >= lowest_port && local_port <= ports &&
         node_info::kPortGuid.get(info) != Guid{};
}

}  // namespace

void Discovery::start(Task task) {
  task_ = std::move(task);
  const auto on_response = [this](const wire::Mad* response) {
    if (succeeded(response) && is_plausible(data_of(*response), false)) {
      meet(std::nullopt, data_of(*response));
    }
  };
  queue_.run({1,
              [this, on_response](std::size_t) {
                queue_.submit({}, get_request(node_info::kId), on_response);
              },
              [this] { read_arrivals(); }});
}

void Discovery::read_arrivals() {
  if (arrivals_.empty()) {
    finish();
    return;
  }
  queue_.run({arrivals_.size(), [this](std::size_t step) { read(arrivals_[step]); },
              [this] { probe_exits(); }});
}

void Discovery::read(PortRef arrival) {
  const NodeIndex index = arrival.node;
  const Node& node = subnet_[index];
  if (node.description.empty()) {
    agents_.ask(arrival, get_request(wire::node_description::kId),
                [this, index](const AttributeData& text) {
                  subnet_[index].description.assign(text.begin(), std::ranges::find(text, 0));
                });
  }
  read_port(arrival);
  if (node.is_switch() && task_.clear_state_changes) {
    clear_and_read_switch(arrival);
  } else if (node.is_switch()) {
    agents_.ask(arrival, get_request(wire::switch_info::kId),
                [this, index](const AttributeData& info) { subnet_[index].switch_info = info; });
    read_switch_ports(index);
  }
}

// The ports are read after PortStateChange is cleared, so a change is either seen or sets it again.
void Discovery::clear_and_read_switch(PortRef agent) {
  namespace switch_info = wire::switch_info;
  agents_.ask(agent, get_request(switch_info::kId), [this, agent](const AttributeData& info) {
    subnet_[agent.node].switch_info = info;
    if (!switch_info::kPortStateChange.get(info)) {
      return read_switch_ports(agent.node);
    }
    agents_.exchange(agent, set_request(switch_info::kId, info),
                     [this, agent](const wire::Mad* response) {
                       if (succeeded(response)) {
                         subnet_[agent.node].switch_info = data_of(*response);
                       } else {
                         agents_.complain(agent, response);
                       }
                       read_switch_ports(agent.node);
                     });
  });
}

void Discovery::read_switch_ports(NodeIndex node) {
  for (unsigned port = 1; port <= subnet_[node].port_count(); ++port) {
    read_port({node, static_cast<PortNumber>(port)});
  }
}

void Discovery::read_port(PortRef port) {
  agents_.ask(port, port_info_request(port.port), [this, port](const AttributeData& info) {
    Port& known = subnet_[port];
    known.info = info;
    if (known.is_end_port()) {
      known.lid = wire::port_info::kLid.get(info);
      known.lmc = static_cast<std::uint8_t>(wire::port_info::kLmc.get(info));
    }
  });
}

void Discovery::probe_exits() {
  exits_.clear();
  for (const PortRef arrival : std::exchange(arrivals_, {})) {
    const Node& node = subnet_[arrival.node];
    if (node.is_switch() && can_forward(node)) {
      for (unsigned port = 1; port <= node.port_count(); ++port) {
        exits_.push_back({arrival.node, static_cast<PortNumber>(port)});
      }
    } else if (node.is_switch()) {
      warnings_.add(fmt::format("{} reports no linear forwarding table and is left out",
                                subnet_.name(arrival.node)));
    } else if (arrival == subnet_.manager) {
      exits_.push_back(arrival);
    }
  }
  queue_.run({exits_.size(), [this](std::size_t step) { probe(exits_[step]); },
              [this] { read_arrivals(); }});
}

void Discovery::probe(PortRef exit) {
  if (subnet_[exit].peer || !link_is_up(subnet_[exit])) {
    return;
  }
  DirectedRoute route = subnet_.route_through(exit);
  if (route.size() > wire::smp::kMaxHops) {
    too_far_.push_back(exit);
    return;
  }
  queue_.submit(std::move(route), get_request(node_info::kId),
                [this, exit](const wire::Mad* response) {
                  if (succeeded(response) && is_plausible(data_of(*response), true)) {
                    meet(exit, data_of(*response));
                  } else {
                    warnings_.add(fmt::format("the node behind {} gives no {}", subnet_.name(exit),
                                              response != nullptr ? "valid NodeInfo" : "answer"));
                  }
                });
}

// Records the node that answered through `exit`, or without one the manager's own.
void Discovery::meet(std::optional<PortRef> exit, const AttributeData& node_info) {
  const Guid guid = node_info::kNodeGuid.get(node_info);
  const NodeType type = node_info::kNodeType.get(node_info);
  const unsigned port_count = node_info::kPortCount.get(node_info);
  const auto [known, is_new] = known_.try_emplace(guid);
  if (is_new) {
    known->second = subnet_.add(type, guid, port_count);
    subnet_[known->second].node_info = node_info;
    subnet_[known->second].route = exit ? subnet_.route_through(*exit) : DirectedRoute{};
  }
  const Node& node = subnet_[known->second];
  const PortRef entry{known->second, node_info::kLocalPort.get(node_info)};
  const PortRef end_port{entry.node, node.is_switch() ? kManagementPort : entry.port};

  if (!exit) {
    subnet_.manager = end_port;
    task_.on_own_port(node_info::kPortGuid.get(node_info));
  } else if (node.type == type && node.port_count() == port_count &&
             subnet_[entry].peer.value_or(*exit) == *exit &&
             subnet_[*exit].peer.value_or(entry) == entry) {
    subnet_.connect(*exit, entry);
  } else {
    warnings_.add(fmt::format("the node behind {} has the same GUID as {} and is left out",
                              subnet_.name(*exit), subnet_.name(entry.node)));
    return;
  }
  if (!subnet_[end_port].is_end_port()) {
    subnet_[end_port].guid = node_info::kPortGuid.get(node_info);
    arrivals_.push_back(end_port);
  }
}

void Discovery::finish() {
  if (!too_far_.empty()) {
    warnings_.add(
        fmt::format("directed routes end after {} hops: what lies behind {}{} stays unconfigured",
                    wire::smp::kMaxHops, subnet_.name(too_far_.front()),
                    too_far_.size() > 1 ? fmt::format(" and {} more", too_far_.size() - 1) : ""));
  }
  if (!subnet_.nodes.empty() && !subnet_[subnet_.manager.node].is_switch() &&
      subnet_[subnet_.manager].state() == PortState::kDown) {
    warnings_.add(
        fmt::format("the subnet manager's own link, {}, is down", subnet_.name(subnet_.manager)));
  }
  for (std::uint32_t node = 0; node < subnet_.nodes.size(); ++node) {
    for (unsigned port = 0; port <= subnet_.nodes[node].port_count(); ++port) {
      drop_if_unmanageable({NodeIndex{node}, static_cast<PortNumber>(port)});
    }
  }
  task_.done();
}

// Routes must not count on a port that cannot be set up.
void Discovery::drop_if_unmanageable(PortRef port) {
  const Node& node = subnet_[port.node];
  Port& known = subnet_[port];
  const bool usable = port.port == kManagementPort || port == subnet_.manager ? has_reported(known)
                                                                              : link_is_up(known);
  if (!usable || (node.is_switch() && !can_forward(node))) {
    subnet_.disconnect(port);
    // A switch's idle ports stay on record, for queries.
    const bool is_idle = node.is_switch() && known.state() == PortState::kDown;
    known = {.info = is_idle ? known.info : AttributeData{}};
  }
}

}  // namespace verbena::sm
