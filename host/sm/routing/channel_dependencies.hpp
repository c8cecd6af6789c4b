#pragma once

#include <cstdint>
#include <vector>

#include "verbena/host/sm/routing/routes.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

// The channel dependency graph of some routes: a packet that came over one link waits for credits
// of the next. It admits further dependencies as long as they lie on no cycle.
//
// It ignores VLs. Routes may have cycles that only their VLs make harmless, as DFSSSP's do. A
// dependency inside such a cycle is safe for some SLs alone, so it is never admitted.
class ChannelDependencies {
 public:
  // `awaited` has, for each link, the ports by which its packets leave the switch at its far end.
  ChannelDependencies(const SwitchGraph& graph, const std::vector<PortMask>& awaited);

  // Those of `ports` by which packets of any SL may leave after they have come over `link`.
  PortMask admit(LinkIndex link, const PortMask& ports);
  // Whether the routes themselves have a cycle.
  bool has_cycle() const { return successors_.size() < graph_.links.size(); }

 private:
  // A strongly connected component: the links of a tangle of cycles, or one link that is on none.
  using Component = std::uint32_t;

  bool add(Component from, Component to);
  bool reaches(Component from, Component to) const;

  const SwitchGraph& graph_;
  // By link.
  std::vector<Component> component_;
  std::vector<PortMask> admitted_;
  std::vector<PortMask> refused_;
  // By component. Levels rise along every dependency, which bounds the search for a cycle.
  std::vector<std::vector<Component>> successors_;
  std::vector<std::uint32_t> level_;
};

}  // namespace verbena::sm
