#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>
#include <set>
#include <tuple>

#include "host/sm/fabrics.hpp"
#include "verbena/host/sm/lids.hpp"
#include "verbena/host/sm/routing/adaptive_groups.hpp"
#include "verbena/host/sm/routing/derived_groups.hpp"
#include "verbena/host/sm/routing/multicast.hpp"
#include "verbena/host/sm/routing/unicast.hpp"

namespace verbena::sm::test {
namespace {

std::vector<PortRef> ports_in(NodeIndex node, const PortMask& mask) {
  std::vector<PortRef> ports;
  for (unsigned port = 1; port < mask.size(); ++port) {
    if (mask[port]) {
      ports.push_back({node, static_cast<PortNumber>(port)});
    }
  }
  return ports;
}

// Takes every way that the switches allow from every host to every other.
class AllWays {
 public:
  AllWays(const Fabric& fabric, const LinearTables& tables)
      : fabric_(fabric), tables_(tables), groups_(derive_groups(fabric, tables, warnings)) {
    for (const PortRef to : fabric.hosts) {
      for (unsigned offset = 0; offset < fabric[to].lid_count(); ++offset) {
        seen_.clear();
        for (const PortRef from : fabric.hosts) {
          if (from != to && trace(fabric, tables, from, to, offset)) {
            follow(from, to, raw(fabric[to].lid) + offset, false, 0);
          }
        }
      }
    }
  }

  // Whether a packet that has left its fixed route can wait, through others, for itself.
  bool diverts_into_a_cycle() const {
    return std::ranges::any_of(diverted_, [this](const auto& wait) {
      std::set<PortRef> reached;
      for (std::vector open{wait.second}; !open.empty();) {
        const PortRef at = open.back();
        open.pop_back();
        if (reached.insert(at).second && waits_.contains(at)) {
          open.insert(open.end(), waits_.at(at).begin(), waits_.at(at).end());
        }
      }
      return reached.contains(wait.first);
    });
  }
  bool diverts() const { return !diverted_.empty(); }

  std::vector<PortRef> exits(NodeIndex node, unsigned lid) const {
    const AdaptiveTable& table = groups_[raw(node)];
    return table.by_lid[lid] == kNoGroup
               ? std::vector{PortRef{node, tables_[raw(node)][lid]}}
               : ports_in(node, table.groups[raw(table.by_lid[lid])].ports);
  }

  WarningLog warnings;

 private:
  void follow(PortRef link, PortRef to, unsigned lid, bool is_diverted, std::size_t hops) {
    const PortRef entry = fabric_[link].peer.value();
    if (entry == to || !seen_.emplace(link, is_diverted, hops).second) {
      return;
    }
    if (!fabric_[entry.node].is_switch() || hops > 2 * fabric_.switches.size()) {
      BOOST_FAIL("a packet loops or goes astray at " << fabric_.name(entry));
    }
    for (const PortRef exit : exits(entry.node, lid)) {
      const bool diverted = is_diverted || exit.port != tables_[raw(entry.node)][lid];
      waits_[link].insert(exit);
      if (diverted) {
        diverted_.emplace(link, exit);
      }
      follow(exit, to, lid, diverted, hops + 1);
    }
  }

  const Fabric& fabric_;
  const LinearTables& tables_;
  AdaptiveTables groups_;
  std::set<std::tuple<PortRef, bool, std::size_t>> seen_;
  std::map<PortRef, std::set<PortRef>> waits_;
  std::set<std::pair<PortRef, PortRef>> diverted_;
};

Fabric square_torus(unsigned side) {
  Fabric fabric;
  const std::vector<NodeIndex> nodes = fabric.add_switches(side * side);
  for (unsigned at = 0; at < nodes.size(); ++at) {
    fabric.add_adapter(nodes[at]);
    fabric.cable(nodes[at], nodes[at / side * side + (at + 1) % side]);
    fabric.cable(nodes[at], nodes[(at + side) % nodes.size()]);
  }
  assign_lids(fabric);
  return fabric;
}

// Its GUIDs say nothing about its groups, and its global links end on any switch of theirs.
Fabric shuffled_dragonfly(unsigned groups, unsigned size, std::mt19937& random) {
  Fabric fabric;
  std::vector<NodeIndex> nodes = fabric.add_switches(groups * size);
  std::ranges::shuffle(nodes, random);
  for (unsigned at = 0; at < nodes.size(); ++at) {
    fabric.add_adapter(nodes[at]);
    for (unsigned other = at / size * size; other < at; ++other) {
      fabric.cable(nodes[at], nodes[other]);
    }
  }
  for (unsigned one = 0; one < groups; ++one) {
    for (unsigned other = 0; other < one; ++other) {
      const NodeIndex near = nodes[std::size_t{one} * size + random() % size];
      fabric.cable(near, nodes[std::size_t{other} * size + random() % size]);
    }
  }
  assign_lids(fabric);
  return fabric;
}

// Follows packets through a dragonfly on the VLs that dragonfly_setup.hpp describes.
struct DragonflyWalk {
  const Fabric& fabric;
  const Dragonfly& shape;
  SwitchGraph graph{fabric};
  Dependencies dependencies;

  bool is_global(PortRef exit) const {
    const NodeIndex far = fabric[exit].peer->node;
    return fabric[far].is_switch() && fabric[exit.node].is_switch() &&
           shape.group_of[graph.index_of[raw(far)]] !=
               shape.group_of[graph.index_of[raw(exit.node)]];
  }

  // The odd VL of a port counts as another port.
  static PortRef lane(PortRef exit, bool odd) {
    return {exit.node, static_cast<PortNumber>(raw(exit.port) + (odd ? 128 : 0))};
  }

  // Returns whether the packet leaves on the odd VL.
  bool cross(PortRef link, bool odd, PortRef exit) {
    const bool leaves_odd = !odd && is_global(link) && !is_global(exit);
    dependencies.add(lane(link, odd), lane(exit, leaves_odd));
    return leaves_odd;
  }

  void unicast(PortRef link, bool odd, PortRef to, const AdaptiveTables& tables, unsigned hops) {
    const PortRef entry = fabric[link].peer.value();
    if (entry.node == fabric[to].peer->node) {
      return;
    }
    BOOST_REQUIRE_LT(hops, 4);
    const AdaptiveTable& table = tables[raw(entry.node)];
    const auto& group = table.groups[raw(table.by_lid[raw(fabric[to].lid)])];
    BOOST_REQUIRE(group.ports.any());
    for (const PortRef exit : ports_in(entry.node, group.ports)) {
      unicast(exit, cross(link, odd, exit), to, tables, hops + 1);
    }
    if (group.detours != kNoGroup &&
        table.groups[raw(table.detour_sources)].ports[raw(entry.port)]) {
      for (const PortRef exit : ports_in(entry.node, table.groups[raw(group.detours)].ports)) {
        unicast(exit, true, to, tables, hops + 1);
      }
    }
  }

  // Returns the number of hosts reached.
  std::size_t multicast(PortRef link, bool odd, const MulticastTables& trees) {
    const PortRef entry = fabric[link].peer.value();
    if (!fabric[entry.node].is_switch()) {
      return 1;
    }
    std::size_t reached = 0;
    for (const PortRef exit : ports_in(entry.node, trees[raw(entry.node)].at(multicast_lid(0)))) {
      reached += exit == entry ? 0 : multicast(exit, cross(link, odd, exit), trees);
    }
    return reached;
  }
};

}  // namespace

BOOST_AUTO_TEST_CASE(groups_from_a_fat_trees_tables_have_every_way_up) {
  std::mt19937 random(1);
  const Fabric fabric = three_level_tree(6, random);
  for (const Routing routing : {Routing::kMinHop, Routing::kUpDown, Routing::kFatTree}) {
    const LinearTables tables = route_unicast(fabric, routing).tables;
    const AllWays ways(fabric, tables);
    BOOST_CHECK(!ways.diverts_into_a_cycle());
    BOOST_CHECK(ways.warnings.list().empty());
    const unsigned far_lid = raw(fabric[fabric.hosts.back()].lid);
    const auto ways_up = ways.exits(fabric[fabric.hosts.front()].peer->node, far_lid);
    BOOST_CHECK_EQUAL(ways_up.size(), 3);
    for (const PortRef exit : ways_up) {
      BOOST_CHECK_EQUAL(ways.exits(fabric[exit].peer->node, far_lid).size(), 3);
    }
  }
}

BOOST_AUTO_TEST_CASE(groups_from_a_torus_tables_add_no_credit_loop) {
  for (const Fabric& fabric : {ring(6), square_torus(4), square_torus(6)}) {
    const LinearTables up_down = route_unicast(fabric, Routing::kUpDown).tables;
    const AllWays ways(fabric, up_down);
    BOOST_CHECK(!ways.diverts_into_a_cycle());
    BOOST_CHECK(ways.diverts() || fabric.switches.size() == 6);
    BOOST_CHECK(ways.warnings.list().empty());

    const LinearTables min_hop = route_unicast(fabric, Routing::kMinHop).tables;
    const AllWays looped(fabric, min_hop);
    BOOST_CHECK(!looped.diverts_into_a_cycle());
    BOOST_CHECK_EQUAL(looped.warnings.list().size(), 1);
  }
}

BOOST_AUTO_TEST_CASE(groups_from_any_tables_add_no_credit_loop_and_avoid_holes) {
  constexpr unsigned kFabrics = 60;
  unsigned with_a_choice = 0;
  for (unsigned seed = 0; seed < kFabrics; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      std::mt19937 random(seed);
      const Fabric fabric = seed % 4 == 0 ? damaged_tree(random) : random_fabric(random);
      LinearTables tables =
          route_unicast(fabric, seed % 3 == 0 ? Routing::kMinHop : Routing::kUpDown).tables;
      for (unsigned wrong = 0; wrong < seed % 5; ++wrong) {
        LinearTable& table = tables[raw(fabric.switches[random() % fabric.switches.size()])];
        table[random() % table.size()] = wrong % 2 == 0 ? kNoPort : PortNumber{1};
      }
      const AllWays ways(fabric, tables);
      BOOST_CHECK(!ways.diverts_into_a_cycle());
      with_a_choice += ways.diverts() ? 1 : 0;
    }
  }
  BOOST_CHECK_GT(with_a_choice, kFabrics / 2);
}

BOOST_AUTO_TEST_CASE(a_dragonflys_routes_detours_and_multicast_trees_form_no_credit_loop) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    const Fabric fabric = shuffled_dragonfly(4 + seed, 6, random);
    const UnicastRouting routing = route_unicast(fabric, Routing::kAuto, {VlCount::k2});
    BOOST_REQUIRE_EQUAL(routing.engine, "dragonfly");
    const AdaptiveTables tables = group_exits(fabric, *routing.shape.dragonfly);
    MulticastGroup all;
    for (const PortRef host : fabric.hosts) {
      all.receivers.push_back(fabric[host].guid);
    }
    const MulticastTables trees = route_multicast(fabric, {&all, 1}, routing.shape);
    DragonflyWalk walk{fabric, *routing.shape.dragonfly};
    for (const PortRef from : fabric.hosts) {
      BOOST_CHECK_EQUAL(walk.multicast(from, false, trees), fabric.hosts.size() - 1);
      for (const PortRef to : fabric.hosts) {
        walk.unicast(from, false, to, tables, 0);
      }
    }
    BOOST_CHECK(!walk.dependencies.has_cycle());
  }
}

BOOST_AUTO_TEST_CASE(rings_and_tori_are_not_taken_for_dragonflies) {
  for (const Fabric& fabric : {ring(4), ring(6), square_torus(3), square_torus(4)}) {
    BOOST_CHECK_EQUAL(route_unicast(fabric, Routing::kAuto, {VlCount::k8}).engine, "up-down");
  }
}

}  // namespace verbena::sm::test
