#pragma once

#include <functional>
#include <set>

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/groups.hpp"
#include "verbena/host/sm/routing/multicast.hpp"

namespace verbena::sm {

// Keeps one configuration's multicast tables in step with joins and leaves, without a sweep.
class MulticastUpdate {
 public:
  MulticastUpdate(SmpQueue& queue, Configuration& configuration)
      : queue_(queue), configuration_(configuration) {}

  // Rebuilds the trees of the groups that have changed. Reports whether all switches took them.
  void start(Groups& groups, std::function<void(bool programmed)> done);

 private:
  void update_switch(NodeIndex node);

  SmpQueue& queue_;
  Configuration& configuration_;
  MulticastRouter router_{configuration_.subnet, configuration_.shape};
  WarningLog warnings_;  // unread: the sweep that follows a failure gives its own
  Agents agents_{queue_, configuration_.subnet, warnings_};
  std::set<Lid> changed_;
  MulticastTables trees_;  // of the changed groups alone
  unsigned groups_before_ = 0;
};

}  // namespace verbena::sm
