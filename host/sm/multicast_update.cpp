#include "verbena/host/sm/multicast_update.hpp"

#include <algorithm>
#include <utility>

#include "verbena/host/sm/switch_setup.hpp"

namespace verbena::sm {
namespace {

PortMask mask_in(const MulticastTable& table, Lid group) {
  const auto found = table.find(group);
  return found == table.end() ? PortMask{} : found->second;
}

}  // namespace

void MulticastUpdate::start(Groups& groups, std::function<void(bool programmed)> done) {
  const std::size_t nodes = configuration_.subnet.nodes.size();
  changed_ = groups.take_changed();
  trees_.assign(nodes, {});
  for (const Lid lid : changed_) {
    router_.build(groups.ports_of(lid), multicast_number(lid), trees_);
  }
  groups_before_ = std::exchange(configuration_.routes.multicast_groups, groups.lids_used());
  queue_.forget_silent_routes();
  queue_.run({nodes, [this](std::size_t node) { update_switch(static_cast<NodeIndex>(node)); },
              [this, then = std::move(done)] {
                const std::set<NodeIndex>& troubled = agents_.troubled();
                configuration_.in_doubt.insert(troubled.begin(), troubled.end());
                then(troubled.empty());
              }});
}

void MulticastUpdate::update_switch(NodeIndex node) {
  Routes& routes = configuration_.routes;
  MulticastTable& table = routes.multicast[raw(node)];
  MulticastTable& trees = trees_[raw(node)];
  if (!configuration_.subnet[PortRef{node, kManagementPort}].is_end_port()) {
    return;
  }
  if (groups_before_ == routes.multicast_groups && std::ranges::all_of(changed_, [&](Lid lid) {
        return mask_in(table, lid) == mask_in(trees, lid);
      })) {
    return;
  }
  const MulticastTable held = table;
  for (const Lid lid : changed_) {
    table.erase(lid);
  }
  table.merge(trees);
  program_switch(agents_, configuration_.subnet, node, SwitchTables::of(routes, node),
                 SwitchTables{routes.unicast[raw(node)], held, groups_before_}, warnings_);
}

}  // namespace verbena::sm
