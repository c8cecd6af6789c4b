#include "verbena/host/sm/sweep.hpp"

#include <algorithm>
#include <utility>

#include "verbena/host/sm/adaptive_setup.hpp"
#include "verbena/host/sm/congestion_setup.hpp"
#include "verbena/host/sm/dragonfly_setup.hpp"
#include "verbena/host/sm/lid_routes.hpp"
#include "verbena/host/sm/link_limits.hpp"
#include "verbena/host/sm/partition_setup.hpp"
#include "verbena/host/sm/port_setup.hpp"
#include "verbena/host/sm/qos_setup.hpp"
#include "verbena/host/sm/routing/adaptive_groups.hpp"
#include "verbena/host/sm/routing/derived_groups.hpp"
#include "verbena/host/sm/routing/kept_tables.hpp"
#include "verbena/host/sm/routing/loaded_tables.hpp"
#include "verbena/host/sm/routing/multicast.hpp"
#include "verbena/host/sm/routing/unicast.hpp"
#include "verbena/host/sm/switch_setup.hpp"

namespace verbena::sm {
namespace {

namespace port_info = wire::port_info;

// A reset, or another manager, leaves its mark on one of these.
bool is_undisturbed(const Port& now, const Port& before) {
  return now.state() == before.state() &&
         port_info::kLid.get(now.info) == port_info::kLid.get(before.info) &&
         port_info::kSmLid.get(now.info) == port_info::kSmLid.get(before.info);
}

bool is_undisturbed_switch(const Node& now, const Node& before) {
  const auto& top = wire::switch_info::kLinearFdbTop;
  return before.is_switch() && now.port_count() == before.port_count() &&
         top.get(now.switch_info) == top.get(before.switch_info) &&
         is_undisturbed(now.ports[0], before.ports[0]);
}

// Returns whether every link that is up is Active.
bool take_census(const Subnet& subnet, SweepReport& report) {
  bool all_active = true;
  unsigned active_ends = 0;
  for (const Node& node : subnet.nodes) {
    ++(node.is_switch() ? report.switches : report.end_nodes);
    for (const Port& port : std::span(node.ports).subspan(1)) {
      active_ends += port.peer && port.state() == PortState::kActive ? 1 : 0;
      all_active &= port.state() != PortState::kInit && port.state() != PortState::kArmed;
    }
  }
  report.active_links = active_ends / 2;
  return all_active &&
         (subnet.manager.port == kManagementPort || subnet[subnet.manager].peer.has_value());
}

}  // namespace

Sweep::Sweep(SmpQueue& queue, const Options& options, Mastership& mastership)
    : queue_(queue),
      options_(options),
      mastership_(mastership),
      previous_(mastership.configuration.get()),
      sent_before_(queue.sent()) {}

void Sweep::start(Done done) {
  done_ = std::move(done);
  queue_.forget_silent_routes();
  // PortStateChange belongs to the master, and another may yet turn up.
  discovery_.start({.clear_state_changes = mastership_.self.state == ManagerState::kMaster,
                    .on_own_port = [this](Guid guid) { mastership_.self.guid = guid; },
                    .done = [this] { ask_other_managers(); }});
}

void Sweep::ask_other_managers() {
  met_silence_ = queue_.has_silent_routes();
  for_each_port(&Sweep::take_charge, [this](PortRef port) {
    if (port != subnet_.manager && subnet_[port].is_end_port() &&
        subnet_[port].has_capability(port_info::kIsSm)) {
      agents_.exchange(port, get_request(wire::sm_info::kId), [this, port](const wire::Mad* reply) {
        if (succeeded(reply)) {
          next_->other_managers.push_back({port, SmInfo::decode(data_of(*reply))});
        } else {
          queue_.forget_silent_routes();  // a manager that hangs says nothing about its port
        }
      });
    }
  });
}

void Sweep::take_charge() {
  for (const OtherManager& other : next_->other_managers) {
    if (mastership_.self.yields_to(other.info)) {
      report_.master = subnet_.name(other.port);
      mastership_.route_to_master = subnet_.route_to(other.port);
      mastership_.self.state = ManagerState::kStandby;
      mastership_.configuration.reset();
      return finish();
    }
  }
  report_.failure = plan();
  if (report_.failure) {
    return finish();
  }
  mastership_.self.state = ManagerState::kMaster;
  recognise_nodes();
  program_switches();
}

// Decides LIDs and routes, or returns why it cannot.
std::optional<std::string> Sweep::plan() {
  if (subnet_.nodes.empty() || !subnet_[subnet_.manager].is_end_port()) {
    return "the subnet manager's own port does not answer";
  }
  const auto& dump = options_.tables;
  if (auto failure =
          assign_lids(subnet_, dump ? dumped_lids(*dump) : LidsByGuid{}, mastership_.lids)) {
    return failure;
  }
  const AvailableLanes lanes{fewest_vls(subnet_, options_.max_operational_vls),
                             options_.qos.has_value()};
  note_trunk_rates(subnet_);
  UnicastRouting unicast =
      dump ? UnicastRouting{"file", adopt_tables(subnet_, *dump, warnings_)}
           : route_unicast(subnet_, options_.routing, lanes, earlier_tables(), options_.threads);
  report_.routing = unicast.engine;
  if (unicast.failure) {
    return unicast.failure;
  }
  if (unicast.warning) {
    warnings_.add(*unicast.warning);
  }
  next_->shape = std::move(unicast.shape);
  remember_lids(subnet_, mastership_.lids);
  next_->index(options_);
  // Once is enough for what is odd about the files.
  for (const std::string& warning : next_->policy().warnings()) {
    if (previous_ == nullptr ||
        next_->policy().dropped().has_value() != previous_->policy().dropped().has_value()) {
      warnings_.add(warning);
    }
  }

  Groups& groups = mastership_.groups;
  groups.adapt_to(*next_);
  groups.create_for_partitions(next_->policy(), warnings_);
  groups.take_changed();
  std::vector<MulticastGroup> by_lid(groups.lids_used());
  for (unsigned number = 0; number < by_lid.size(); ++number) {
    by_lid[number] = groups.ports_of(multicast_lid(number));
  }
  next_->routes = {.multicast = route_multicast(subnet_, by_lid, next_->shape),
                   .multicast_groups = groups.lids_used()};
  if (next_->shape.dragonfly) {
    next_->routes.lanes = plan_lanes(subnet_, *next_->shape.dragonfly, lanes.vls);
  }
  if (options_.adaptive.mode != AdaptiveMode::kOff) {
    next_->routes.adaptive = plan_adaptive_routing(unicast.tables);
  }
  next_->routes.unicast = PackedTable::pack(std::move(unicast.tables));
  return std::nullopt;
}

std::optional<LinearTables> Sweep::earlier_tables() const {
  return previous_ != nullptr
             ? tables_to_keep(subnet_, previous_->subnet, previous_->routes.unicast)
             : std::nullopt;
}

AdaptiveTables Sweep::plan_adaptive_routing(const LinearTables& unicast) {
  if (options_.tables) {
    return derive_groups(subnet_, unicast, warnings_);
  }
  if (next_->shape.torus) {
    return group_exits(subnet_, *next_->shape.torus);
  }
  return next_->shape.dragonfly ? group_exits(subnet_, *next_->shape.dragonfly)
                                : group_exits(subnet_, options_.routing);
}

// Finds what is still as the previous sweep left it.
void Sweep::recognise_nodes() {
  intact_switches_.resize(subnet_.nodes.size());
  if (previous_ == nullptr) {
    return;
  }
  for (const PortRef ref : next_->end_ports()) {
    const auto old = previous_->find(subnet_[ref].guid);
    if (!old || previous_->in_doubt.contains(old->node)) {
      continue;
    }
    Node& node = subnet_[ref.node];
    const Node& before = previous_->subnet[old->node];
    if (!node.is_switch()) {
      subnet_[ref].holds_qos = subnet_[ref].state() == PortState::kActive &&
                               is_undisturbed(subnet_[ref], previous_->subnet[*old]);
    } else if (is_undisturbed_switch(node, before)) {
      intact_switches_[raw(ref.node)] = old->node;
      node.ports[0].holds_qos = true;
      for (unsigned port = 1; port <= node.port_count(); ++port) {
        node.ports[port].holds_qos = node.ports[port].state() == PortState::kActive &&
                                     before.ports[port].state() == PortState::kActive &&
                                     before.ports[port].peer;
      }
    }
    for (unsigned number = 0; options_.qos_policy && number <= node.port_count(); ++number) {
      const auto port = static_cast<PortNumber>(number);
      node.ports[number].holds_qos =
          node.ports[number].holds_qos && node.port_count() == before.port_count() &&
          next_->policy().has_same_scopes({ref.node, port}, previous_->policy(), old->node);
    }
  }
}

void Sweep::program_switches() {
  // Traffic that flows already must not wait for the other blocks.
  if (previous_ == nullptr && subnet_[subnet_.manager].state() != PortState::kActive) {
    management_blocks_ = blocks_for_management(subnet_);
  }
  const NextStage next = management_blocks_.empty() ? &Sweep::arm_ports : &Sweep::address_switches;
  for_each_node(next, [this](NodeIndex node) {
    if (options_.partitions) {
      program_partitions(agents_, subnet_, node, next_->policy().memberships(), warnings_);
    }
    if (subnet_[PortRef{node, kManagementPort}].is_end_port()) {
      const auto old = intact_switches_[raw(node)];
      program_switch(agents_, subnet_, node, SwitchTables::of(next_->routes, node),
                     old ? std::optional(SwitchTables::of(previous_->routes, *old)) : std::nullopt,
                     warnings_, management_blocks_);
      if (const AdaptiveTables& tables = next_->routes.adaptive;
          !tables.empty() && (!old || tables[raw(node)] != previous_->routes.adaptive[raw(*old)])) {
        program_adaptive(agents_, node, options_.adaptive, tables[raw(node)]);
      }
    }
  });
}

void Sweep::address_switches() {
  for_each_port(&Sweep::finish_tables, [this](PortRef port) {
    if (port == subnet_.manager || port.port == kManagementPort) {
      arm(port);
    }
  });
}

void Sweep::finish_tables() {
  if (agents_.troubled().empty()) {
    agents_.reach_by_lid(switches_reached_by_lid(subnet_, next_->routes.unicast));
  }
  for_each_node(&Sweep::arm_ports, [this](NodeIndex node) {
    if (subnet_[PortRef{node, kManagementPort}].is_end_port()) {
      program_other_blocks(agents_, node, next_->routes.unicast[raw(node)], management_blocks_);
    }
  });
}

void Sweep::arm(PortRef port) {
  // A port that becomes Active joins its groups anyway. One that already is must be told to.
  const Port& known = subnet_[port];
  const bool reregister = known.state() == PortState::kActive && port.port != kManagementPort &&
                          known.is_end_port() &&
                          known.has_capability(port_info::kHasClientReregistration) &&
                          (previous_ == nullptr || !previous_->find(known.guid));
  arm_port(agents_, subnet_, port, options_, next_->policy(), reregister);
}

void Sweep::arm_ports() {
  for_each_port(options_.qos ? &Sweep::apply_qos : &Sweep::apply_lanes,
                [this](PortRef port) { arm(port); });
}

void Sweep::apply_lanes() {
  for_each_node(&Sweep::activate_ports, [this](NodeIndex node) {
    if (!next_->shape.dragonfly || !subnet_[PortRef{node, kManagementPort}].is_end_port()) {
      return;
    }
    const DragonflyLanes& lanes = next_->routes.lanes[raw(node)];
    const auto old = intact_switches_[raw(node)];
    const auto is_new_trunk = [this](const Port& port) {
      return port.peer && subnet_[port.peer->node].is_switch() && !port.holds_qos;
    };
    if (!old || !previous_->shape.dragonfly || previous_->routes.lanes[raw(*old)] != lanes ||
        std::ranges::any_of(subnet_[node].ports, is_new_trunk)) {
      program_lanes(agents_, subnet_, node, lanes, old.has_value());
    }
  });
}

void Sweep::apply_qos() {
  for_each_node(&Sweep::apply_scopes,
                [this](NodeIndex node) { program_qos(agents_, subnet_, node, *options_.qos); });
}

void Sweep::apply_scopes() {
  for_each_node(&Sweep::activate_ports, [this](NodeIndex node) {
    program_scopes(agents_, subnet_, node, next_->policy());
  });
}

void Sweep::activate_ports() {
  for_each_port(options_.congestion.enabled == true ? &Sweep::apply_congestion : &Sweep::conclude,
                [this](PortRef port) { activate_port(agents_, subnet_, port); });
}

void Sweep::apply_congestion() {
  const auto keys = next_->policy().memberships().table(subnet_.manager);
  queue_.set_pkey_index(static_cast<std::uint16_t>(
      std::ranges::find(keys, kDefaultPartition, partition_of) - keys.begin()));
  for_each_node(&Sweep::conclude, [this](NodeIndex node) {
    program_congestion(queue_, subnet_, node, options_.congestion, warnings_);
  });
}

void Sweep::conclude() {
  next_->in_doubt = agents_.troubled();
  report_.complete = take_census(subnet_, report_) && !met_silence_ && next_->in_doubt.empty();
  mastership_.configuration = std::move(next_);
  finish();
}

void Sweep::finish() {
  report_.mads = queue_.sent() - sent_before_;
  report_.warnings = warnings_.list();
  done_(std::move(report_));
}

void Sweep::for_each_node(NextStage next, std::function<void(NodeIndex)> produce) {
  queue_.run({subnet_.nodes.size(),
              [each = std::move(produce)](std::size_t node) { each(static_cast<NodeIndex>(node)); },
              [this, next] { (this->*next)(); }});
}

void Sweep::for_each_port(NextStage next, std::function<void(PortRef)> produce) {
  for_each_node(next, [this, each = std::move(produce)](NodeIndex node) {
    for (unsigned port = 0; port <= subnet_[node].port_count(); ++port) {
      each({node, static_cast<PortNumber>(port)});
    }
  });
}

}  // namespace verbena::sm
