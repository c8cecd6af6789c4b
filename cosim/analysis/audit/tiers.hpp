#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"

namespace verbena::audit {

using formats::NodeIndex;
using formats::PortRef;
using formats::Topology;

// Where a switch's port leads. kUnused stands for no cable, and for a cable that no route between
// hosts needs: to a router, an aggregation node, the switch itself or a leaf without hosts.
enum class Direction : std::uint8_t { kUnused, kToHost, kUp, kDown, kSideways };

// The switches of one subnet, sorted into leaves, spines and so on by their distance from the
// hosts. The switches of a tier are each other's peers. A torus or a dragonfly has a single tier.
class Tiers {
 public:
  // The subnet is the one that `member`, a host's port, is in.
  Tiers(const Topology& topology, PortRef member);

  const Topology& topology() const { return topology_; }
  // The leaves come first.
  const std::vector<std::vector<NodeIndex>>& all() const { return tiers_; }
  std::optional<unsigned> tier_of(NodeIndex node) const { return tier_[raw(node)]; }
  bool is_in_subnet(PortRef port) const;

  Direction direction(PortRef port) const;
  std::vector<PortRef> ports(NodeIndex node, Direction wanted) const;
  // Whether `leaf` is `node` itself, or can be reached from it by going down.
  bool is_above(NodeIndex node, NodeIndex leaf) const;

 private:
  using LeafSet = std::vector<std::uint64_t>;  // a bit for each leaf

  std::vector<NodeIndex> find_leaves() const;
  void stack_tiers(std::vector<NodeIndex> leaves);
  void drop_idle_switches();

  const Topology& topology_;
  std::vector<PortRef> subnet_ports_;  // sorted
  std::vector<std::vector<NodeIndex>> tiers_;
  // By node.
  std::vector<std::optional<unsigned>> tier_;
  std::vector<LeafSet> below_;
};

}  // namespace verbena::audit
