#include "verbena/cosim/formats/rail_generator.hpp"

#include <fmt/core.h>

namespace verbena::formats {
namespace {

constexpr unsigned divide_rounding_up(unsigned count, unsigned divisor) {
  return (count + divisor - 1) / divisor;
}

// The cables from each leaf to each spine: the most that a spine has ports for, and that give every
// spine the same share of a leaf's up-links.
unsigned cables_per_pair(unsigned uplinks, unsigned leaves, unsigned radix) {
  unsigned cables = radix / leaves;
  while (uplinks % cables != 0) {
    --cables;
  }
  return cables;
}

}  // namespace

// A unit is a run of servers that share their leaves, one for each rail.
void generate_rails(const GeneratorParameters& parameters, TopologyBuilder& builder) {
  const unsigned servers = parameters.get("servers", 1, TopologyBuilder::kMaxEndPorts);
  const unsigned rails = parameters.get("rails", 1, kMaxPorts);
  const unsigned radix = parameters.get("radix", 2, kMaxPorts);
  const unsigned oversubscription = parameters.get("oversubscription", 1, radix - 1, 1);
  const unsigned most_per_leaf = radix / (oversubscription + 1) * oversubscription;
  const unsigned units = divide_rounding_up(servers, most_per_leaf);
  const unsigned leaf_count = units * rails;
  if (leaf_count > radix) {
    parameters.fail(fmt::format(
        "{} servers on {} rails need {} leaves, and a spine of radix {} joins at most {}; this "
        "radix holds {} such servers",
        servers, rails, leaf_count, radix, radix, radix / rails * most_per_leaf));
  }
  const unsigned unit_servers = divide_rounding_up(servers, units);
  const unsigned uplinks = divide_rounding_up(unit_servers, oversubscription);
  const unsigned cables = cables_per_pair(uplinks, leaf_count, radix);
  parameters.require_lids(leaf_count + uplinks / cables, servers * rails);

  const Tier leaves = add_tier(builder, "leaf", leaf_count, radix);
  const Tier spines = add_tier(builder, "spine", uplinks / cables, radix);
  for (unsigned server = 0; server < servers; ++server) {
    for (unsigned rail = 0; rail < rails; ++rail) {
      const NodeIndex adapter =
          builder.add_node({.id = fmt::format("h{}", server * rails + rail),
                            .port_count = 1,
                            .description = fmt::format("n{} mlx5_{}", server, rail)});
      add_cable(builder, adapter, 1, leaves, server / unit_servers * rails + rail,
                server % unit_servers + 1);
    }
  }
  for (unsigned leaf = 0; leaf < leaf_count; ++leaf) {
    for (unsigned up = 0; up < uplinks; ++up) {
      add_cable(builder, leaves.switches[leaf], unit_servers + 1 + up, spines, up / cables,
                leaf * cables + up % cables + 1);
    }
  }
}

}  // namespace verbena::formats
