#include "verbena/cosim/analysis/audit/tiers.hpp"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "verbena/cosim/analysis/audit/typical.hpp"
#include "verbena/cosim/platform/manager_port.hpp"

namespace verbena::audit {

Tiers::Tiers(const Topology& topology, PortRef member)
    : topology_(topology),
      subnet_ports_(platform::subnet_ports(topology, member)),
      tier_(topology.nodes.size()),
      below_(topology.nodes.size()) {
  std::ranges::sort(subnet_ports_);
  stack_tiers(find_leaves());
  drop_idle_switches();
}

bool Tiers::is_in_subnet(PortRef port) const {
  return std::ranges::binary_search(subnet_ports_, port);
}

// A spine may have a few hosts, such as the subnet manager's. Its many trunks give it away.
std::vector<NodeIndex> Tiers::find_leaves() const {
  std::vector<unsigned> hosts(topology_.nodes.size());
  std::vector<unsigned> trunks(topology_.nodes.size());
  std::vector<NodeIndex> leaves;
  for (const PortRef port : subnet_ports_) {
    const formats::Node& peer = topology_[topology_[port].peer->node];
    trunks[raw(port.node)] += peer.is_switch() ? 1 : 0;
    if (topology_[port.node].is_switch() && peer.server && hosts[raw(port.node)]++ == 0) {
      leaves.push_back(port.node);
    }
  }
  if (leaves.empty()) {
    return leaves;
  }
  const unsigned usual_hosts = median_of(leaves, [&](NodeIndex leaf) { return hosts[raw(leaf)]; });
  const unsigned usual_trunks =
      median_of(leaves, [&](NodeIndex leaf) { return trunks[raw(leaf)]; });
  std::erase_if(leaves, [&](NodeIndex leaf) {
    return hosts[raw(leaf)] * 2 <= usual_hosts && trunks[raw(leaf)] * 2 > usual_trunks * 3;
  });
  return leaves;
}

void Tiers::stack_tiers(std::vector<NodeIndex> leaves) {
  const std::size_t words = (leaves.size() + 63) / 64;
  for (std::size_t place = 0; place < leaves.size(); ++place) {
    tier_[raw(leaves[place])] = 0;
    below_[raw(leaves[place])].resize(words);
    below_[raw(leaves[place])][place / 64] = std::uint64_t{1} << place % 64;
  }
  for (std::vector<NodeIndex> tier = std::move(leaves); !tier.empty();) {
    const auto next = static_cast<unsigned>(tiers_.size() + 1);
    std::vector<NodeIndex> above;
    for (const NodeIndex child : tier) {
      for (const formats::Port& port : topology_[child].ports) {
        if (!port.peer || !topology_[port.peer->node].is_switch()) {
          continue;
        }
        const std::size_t parent = raw(port.peer->node);
        if (!tier_[parent]) {
          tier_[parent] = next;
          below_[parent].resize(words);
          above.push_back(port.peer->node);
        }
        if (tier_[parent] == next) {
          std::ranges::transform(below_[parent], below_[raw(child)], below_[parent].begin(),
                                 std::bit_or());
        }
      }
    }
    std::ranges::sort(above);
    tiers_.push_back(std::exchange(tier, std::move(above)));
  }
}

// A leaf without hosts looks like a tier above the spines, but it joins no leaves that they do not.
void Tiers::drop_idle_switches() {
  for (std::vector<NodeIndex>& tier : tiers_ | std::views::reverse) {
    std::erase_if(tier, [this](NodeIndex node) {
      const auto has_same_leaves = [&](PortRef port) {
        return below_[raw(topology_[port].peer->node)] == below_[raw(node)];
      };
      const bool is_idle = ports(node, Direction::kUp).empty() &&
                           ports(node, Direction::kSideways).empty() &&
                           std::ranges::any_of(ports(node, Direction::kDown), has_same_leaves);
      if (is_idle) {
        tier_[raw(node)].reset();
      }
      return is_idle;
    });
  }
  std::erase_if(tiers_, std::ranges::empty);
}

Direction Tiers::direction(PortRef port) const {
  const std::optional<PortRef>& peer = topology_[port].peer;
  if (!peer || peer->node == port.node || !tier_of(port.node)) {
    return Direction::kUnused;
  }
  if (topology_[peer->node].server) {
    return Direction::kToHost;
  }
  if (!tier_of(peer->node)) {
    return Direction::kUnused;
  }
  if (tier_of(peer->node) == tier_of(port.node)) {
    return Direction::kSideways;
  }
  return tier_of(peer->node) > tier_of(port.node) ? Direction::kUp : Direction::kDown;
}

std::vector<PortRef> Tiers::ports(NodeIndex node, Direction wanted) const {
  std::vector<PortRef> found = topology_.ports_of({node});
  std::erase_if(found, [&](PortRef port) { return direction(port) != wanted; });
  return found;
}

bool Tiers::is_above(NodeIndex node, NodeIndex leaf) const {
  const LeafSet& reached = below_[raw(node)];
  for (std::size_t word = 0; tier_of(leaf) == 0U && word < reached.size(); ++word) {
    if ((reached[word] & below_[raw(leaf)][word]) != 0) {
      return tier_of(node).has_value();
    }
  }
  return false;
}

}  // namespace verbena::audit
