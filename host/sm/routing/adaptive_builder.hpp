#pragma once

#include <vector>

#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

// Turns sets of ports into the switches' numbered groups.
class AdaptiveBuilder {
 public:
  // Ranks the switches. No LID has a group yet.
  explicit AdaptiveBuilder(const SwitchGraph& graph);

  // The switch's group of these ports, with `detours` as its longer ways. It is kNoGroup if there
  // are no ports, or if the switch has no group left.
  PortGroup group(SwitchIndex at, const PortMask& ports, PortGroup detours = kNoGroup);
  AdaptiveTable& table(SwitchIndex at) { return tables_[at]; }
  AdaptiveTables finish() &&;

 private:
  const SwitchGraph& graph_;
  std::vector<AdaptiveTable> tables_;  // by switch
};

}  // namespace verbena::sm
