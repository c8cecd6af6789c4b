#include "verbena/host/sm/routing/multicast.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "verbena/host/sm/routing/ranking.hpp"
#include "verbena/host/sm/routing/switch_graph.hpp"

namespace verbena::sm {

class MulticastRouter::TreeBuilder {
 public:
  TreeBuilder(const Subnet& subnet, const Shape& shape)
      : subnet_(subnet),
        ports_(subnet.end_ports_by_guid()),
        graph_(subnet),
        ranking_(shape.multicast_ranking(graph_)),
        rank_(graph_.size()),
        depth_(graph_.size()) {
    for (Rank rank = 0; rank < graph_.size(); ++rank) {
      const SwitchIndex index = ranking_.order[rank];
      rank_[index] = rank;
      depth_[index] = ranking_.up[index].empty() ? 0 : kUnreachable;
      for (const LinkIndex link : ranking_.up[index]) {
        depth_[index] = std::min(depth_[index], depth_[graph_.links[link].to] + 1);
      }
    }
  }

  // Joins the lowest switch to one above it until all have met. Each has one link up, so a packet
  // that has come down never goes up again.
  void build(const MulticastGroup& group, unsigned number, MulticastTables& tables) const {
    Branches branches = members_of(group);
    while (!branches.empty()) {
      auto [rank, mask] = *branches.rbegin();
      branches.erase(rank);
      const SwitchIndex index = ranking_.order[rank];
      if (!branches.empty() && !ranking_.up[index].empty()) {
        const SwitchGraph::Link& link = graph_.links[link_up(index, branches, number)];
        mask.set(raw(link.port));
        branches[rank_[link.to]].set(raw(link.far_port));
      }
      tables[raw(graph_.switches[index].node)][multicast_lid(number)] = mask;
    }
  }

 private:
  using Rank = std::uint32_t;                 // a place in Ranking::order
  using Branches = std::map<Rank, PortMask>;  // the switches that are yet to be joined

  std::optional<PortRef> delivering_port(Guid member) const {
    const auto found = ports_.find(member);
    return found == ports_.end() ? std::nullopt
                                 : SwitchGraph::delivering_port(subnet_, found->second);
  }

  Branches members_of(const MulticastGroup& group) const {
    Branches branches;
    for (const Guid receiver : group.receivers) {
      if (const auto exit = delivering_port(receiver)) {
        branches[rank_[graph_.index_of[raw(exit->node)]]].set(raw(exit->port));
      }
    }
    for (const Guid sender : group.senders) {
      if (const auto entry = delivering_port(sender)) {
        branches.try_emplace(rank_[graph_.index_of[raw(entry->node)]]);
      }
    }
    return branches;
  }

  // To a switch of the tree if possible, else towards the root. Groups take equal links in turn.
  LinkIndex link_up(SwitchIndex from, const Branches& branches, unsigned number) const {
    std::vector<LinkIndex> joining;
    std::vector<LinkIndex> rising;
    for (const LinkIndex link : ranking_.up[from]) {
      const SwitchIndex to = graph_.links[link].to;
      if (branches.contains(rank_[to])) {
        joining.push_back(link);
      } else if (depth_[to] < depth_[from]) {
        rising.push_back(link);
      }
    }
    const std::vector<LinkIndex>& links = joining.empty() ? rising : joining;
    return links[number % links.size()];
  }

  const Subnet& subnet_;
  std::unordered_map<Guid, PortRef> ports_;
  SwitchGraph graph_;
  Ranking ranking_;
  std::vector<Rank> rank_;   // by switch
  std::vector<Hops> depth_;  // by switch: the shortest way up to the root
};

MulticastRouter::MulticastRouter(const Subnet& subnet, const Shape& shape)
    : builder_(std::make_unique<TreeBuilder>(subnet, shape)) {}

MulticastRouter::~MulticastRouter() = default;

void MulticastRouter::build(const MulticastGroup& group, unsigned number,
                            MulticastTables& tables) const {
  builder_->build(group, number, tables);
}

MulticastTables route_multicast(const Subnet& subnet, std::span<const MulticastGroup> groups,
                                const Shape& shape) {
  MulticastTables tables(subnet.nodes.size());
  if (!groups.empty()) {
    const MulticastRouter router(subnet, shape);
    for (unsigned number = 0; number < groups.size(); ++number) {
      router.build(groups[number], number, tables);
    }
  }
  return tables;
}

}  // namespace verbena::sm
