#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "host/sm/fabrics.hpp"
#include "verbena/host/sm/lids.hpp"
#include "verbena/host/sm/routing/kept_tables.hpp"
#include "verbena/host/sm/routing/multicast.hpp"
#include "verbena/host/sm/routing/unicast.hpp"

namespace verbena::sm::test {
namespace {

constexpr unsigned kSeeds = 200;

template <class Check>
void for_many_fabrics(Check check) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      std::mt19937 random(seed);
      check(seed % 2 == 0 ? random_fabric(random) : damaged_tree(random), random);
    }
  }
}

// Requires that every switch reaches every LID.
Dependencies follow_all_routes(const Fabric& fabric, const LinearTables& tables) {
  Dependencies dependencies;
  for (const PortRef to : fabric.end_ports()) {
    for (const NodeIndex from : fabric.switches) {
      for (unsigned offset = 0; offset < fabric[to].lid_count(); ++offset) {
        const auto path = trace(fabric, tables, {from, kManagementPort}, to, offset);
        if (!path) {
          BOOST_FAIL("no route from " << fabric.name(from) << " to " << fabric.name(to));
        }
        dependencies.add(*path);
      }
    }
  }
  return dependencies;
}

// Routes that arrive are shortest if none could gain by going through a neighbour first.
bool routes_are_shortest(const Fabric& fabric, const LinearTables& tables) {
  for (const PortRef to : fabric.end_ports()) {
    const auto length = [&](NodeIndex from) {
      return std::ssize(trace(fabric, tables, {from, kManagementPort}, to).value());
    };
    for (const PortRef end : fabric.trunks) {
      if (fabric[end].peer && std::abs(length(end.node) - length(fabric[end].peer->node)) > 1) {
        return false;
      }
    }
  }
  return true;
}

unsigned contended_shifts(const Fabric& fabric) {
  const UnicastRouting routing = route_unicast(fabric, Routing::kFatTree);
  BOOST_REQUIRE(!routing.failure);
  const std::vector<PortRef>& hosts = fabric.hosts;
  unsigned contended = 0;
  for (std::size_t shift = 1; shift < hosts.size(); ++shift) {
    std::set<PortRef> used;
    std::size_t uses = 0;
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      const PortRef to = hosts[(host + shift) % hosts.size()];
      const std::vector<PortRef> path = trace(fabric, routing.tables, hosts[host], to).value();
      used.insert(path.begin(), path.end());
      uses += path.size();
    }
    contended += used.size() != uses ? 1 : 0;
  }
  return contended;
}

struct Flood {
  const Fabric& fabric;
  const MulticastTables& tables;
  Lid group;
  Dependencies& dependencies;
  std::multiset<Guid> reached;

  void leave_by(PortRef exit) {
    const PortRef entry = fabric[exit].peer.value();
    if (!fabric[entry.node].is_switch()) {
      reached.insert(fabric[entry].guid);
      return;
    }
    const PortMask& mask = tables[raw(entry.node)].at(group);
    for (unsigned port = 0; port < mask.size(); ++port) {
      const PortRef next{entry.node, static_cast<PortNumber>(port)};
      if (mask[port] && next != entry) {
        dependencies.add(exit, next);
        leave_by(next);
      }
    }
  }
};

MulticastGroup random_group(const Fabric& fabric, std::mt19937& random) {
  MulticastGroup group;
  for (const PortRef host : fabric.hosts) {
    if (const auto role = random() % 4; role < 2) {
      (role == 0 ? group.senders : group.receivers).push_back(fabric[host].guid);
    }
  }
  return group;
}

void check_delivery(const Flood& fresh, const MulticastGroup& group) {
  const auto ports = fresh.fabric.end_ports_by_guid();
  for (const auto& members : {group.senders, group.receivers}) {
    for (const Guid sender : members) {
      Flood flood = fresh;
      flood.leave_by(ports.at(sender));
      std::multiset<Guid> expected(group.receivers.begin(), group.receivers.end());
      expected.erase(sender);
      BOOST_CHECK(flood.reached == expected);
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(min_hop_reaches_every_lid_by_a_shortest_path) {
  for_many_fabrics([](const Fabric& fabric, std::mt19937&) {
    const LinearTables tables = route_unicast(fabric, Routing::kMinHop).tables;
    follow_all_routes(fabric, tables);
    BOOST_CHECK(routes_are_shortest(fabric, tables));
  });
}

BOOST_AUTO_TEST_CASE(the_other_engines_reach_every_lid_without_a_credit_loop) {
  unsigned fat_trees = 0;
  for_many_fabrics([&](const Fabric& fabric, std::mt19937&) {
    const UnicastRouting automatic = route_unicast(fabric, Routing::kAuto);
    const UnicastRouting up_down = route_unicast(fabric, Routing::kUpDown);
    const UnicastRouting fat_tree = route_unicast(fabric, Routing::kFatTree);
    BOOST_CHECK(!follow_all_routes(fabric, automatic.tables).has_cycle());
    BOOST_CHECK(!follow_all_routes(fabric, up_down.tables).has_cycle());
    BOOST_CHECK(automatic.tables == (fat_tree.failure ? up_down : fat_tree).tables);
    fat_trees += fat_tree.failure ? 0 : 1;
  });
  BOOST_CHECK_GT(fat_trees, kSeeds / 4);
}

BOOST_AUTO_TEST_CASE(a_ring_has_a_credit_loop_only_under_min_hop) {
  const Fabric fabric = ring(5);
  const UnicastRouting automatic = route_unicast(fabric, Routing::kAuto);
  BOOST_CHECK_EQUAL(automatic.engine, "up-down");
  BOOST_CHECK(!follow_all_routes(fabric, automatic.tables).has_cycle());
  BOOST_CHECK(
      follow_all_routes(fabric, route_unicast(fabric, Routing::kMinHop).tables).has_cycle());
}

BOOST_AUTO_TEST_CASE(fat_tree_routing_says_why_it_refuses_a_fabric) {
  const auto reason = [](const Fabric& fabric) {
    return route_unicast(fabric, Routing::kFatTree).failure.value_or("");
  };
  BOOST_CHECK_NE(reason(ring(5)).find("both have hosts"), std::string::npos);

  Fabric zigzag = two_level_tree(3, 2, 1, 1);
  zigzag.disconnect(zigzag.trunks.front());
  zigzag.disconnect(zigzag.trunks.back());
  BOOST_CHECK_NE(reason(zigzag).find("no switch lies above both"), std::string::npos);
}

BOOST_AUTO_TEST_CASE(no_shift_contends_on_a_full_fat_tree) {
  std::mt19937 random(1);
  BOOST_CHECK_EQUAL(contended_shifts(two_level_tree(12, 6, 1, 6)), 0);
  BOOST_CHECK_EQUAL(contended_shifts(two_level_tree(6, 3, 2, 6)), 0);
  BOOST_CHECK_EQUAL(contended_shifts(three_level_tree(6, random)), 0);
  BOOST_CHECK_EQUAL(contended_shifts(three_level_tree(8, random)), 0);
}

BOOST_AUTO_TEST_CASE(every_engine_keeps_the_bisection_of_a_three_level_tree) {
  std::mt19937 random(1);
  const Fabric fabric = three_level_tree(8, random);
  for (const Routing routing : {Routing::kMinHop, Routing::kUpDown, Routing::kFatTree}) {
    BOOST_CHECK_LE(busiest_link(fabric, route_unicast(fabric, routing).tables),
                   fabric.hosts.size() * 11 / 10);
  }
}

BOOST_AUTO_TEST_CASE(adapters_on_spines_cost_up_down_no_spine) {
  Fabric fabric = two_level_tree(12, 6, 1, 6);
  for (const NodeIndex node : fabric.switches) {
    fabric.add_adapter(node, "Aggregation Node");
  }
  fabric.add_adapter(fabric.switches[12]);
  fabric.add_adapter(fabric.switches[15]);
  assign_lids(fabric);
  const UnicastRouting routing = route_unicast(fabric, Routing::kAuto);
  BOOST_CHECK_EQUAL(routing.engine, "up-down");
  BOOST_CHECK(!follow_all_routes(fabric, routing.tables).has_cycle());
  // Five spines would have to carry 6 x 68 / 5 routes a link.
  BOOST_CHECK_LT(busiest_link(fabric, routing.tables), 6 * 68 / 5);
}

BOOST_AUTO_TEST_CASE(an_uneven_fat_tree_is_balanced_by_load) {
  // Whole hosts would put two of the five on one of the four spines: 70 routes, not 44.
  const Fabric fabric = two_level_tree(8, 4, 1, 5);
  BOOST_CHECK_LE(busiest_link(fabric, route_unicast(fabric, Routing::kFatTree).tables), 50);
}

BOOST_AUTO_TEST_CASE(a_missing_cable_moves_few_routes_and_overloads_no_link) {
  const Fabric whole = two_level_tree(8, 4, 8, 32);
  Fabric fabric = whole;
  const LinearTables intact = route_unicast(fabric, Routing::kAuto).tables;
  fabric.disconnect(fabric.trunks[37]);
  const LinearTables tables = route_unicast(fabric, Routing::kAuto).tables;
  // 31 links share the routes of 7 leaves to 32 hosts, so some must have 8 where all had 7.
  BOOST_CHECK_EQUAL(busiest_link(fabric, tables), 8 * 32);
  unsigned moved = 0;
  for (const PortRef to : fabric.hosts) {
    for (const NodeIndex leaf : std::span(fabric.switches).first(8)) {
      const auto next_node = [&](const LinearTables& in) {
        return whole[PortRef{leaf, in[raw(leaf)][raw(whole[to].lid)]}].peer->node;
      };
      moved += next_node(tables) != next_node(intact) ? 1 : 0;
    }
  }
  BOOST_CHECK_LE(moved, 14);  // no more change their spine than the cable had
}

BOOST_AUTO_TEST_CASE(a_slow_cable_gets_routes_in_proportion_to_its_rate) {
  for (const Routing routing : {Routing::kMinHop, Routing::kUpDown, Routing::kFatTree}) {
    Fabric fabric = two_level_tree(12, 6, 1, 6);
    const PortRef slow = fabric.trunks[20];
    for (const PortRef end : fabric.trunks) {
      fabric[end].data_rate = fabric[*fabric[end].peer].data_rate = {end == slow ? 100.0 : 400.0};
    }
    const LinearTables tables = route_unicast(fabric, routing).tables;
    std::map<PortRef, unsigned> routes;
    for (const PortRef from : fabric.hosts) {
      for (const PortRef to : fabric.hosts) {
        for (const PortRef exit : trace(fabric, tables, from, to).value_or(std::vector{from})) {
          ++routes[exit];
        }
      }
    }
    // Its share of the leaf's 6 x 66 routes is 1 in 21, and they move 6 at a time.
    BOOST_CHECK_LE(routes[slow], 24);
    BOOST_CHECK_LE(routes[*fabric[slow].peer], 24);
  }
}

BOOST_AUTO_TEST_CASE(after_a_fault_only_the_routes_that_crossed_it_move) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    const Fabric before = seed % 2 == 0 ? three_level_tree(6, random) : two_level_tree(6, 3, 2, 6);
    const Routing routing = seed % 3 == 0 ? Routing::kMinHop : Routing::kAuto;
    const LinearTables old = route_unicast(before, routing).tables;
    Fabric now = before;
    now.disconnect(now.trunks[random() % now.trunks.size()]);
    const PackedTables kept = PackedTable::pack(old);
    BOOST_CHECK(!tables_to_keep(before, now, kept));
    const LinearTables mended =
        route_unicast(now, routing, {}, tables_to_keep(now, before, kept)).tables;
    const bool has_cycle = follow_all_routes(now, mended).has_cycle();
    BOOST_CHECK(routing == Routing::kMinHop || !has_cycle);
    for (const PortRef from : now.hosts) {
      for (const PortRef to : now.hosts) {
        const auto still = trace(now, old, from, to);
        BOOST_CHECK(!still || still == trace(now, mended, from, to));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_lids_of_a_range_take_different_spines) {
  Fabric fabric = two_level_tree(2, 4, 1, 1);
  fabric[fabric.hosts[1]].lmc = 2;
  assign_lids(fabric);
  const LinearTables tables = route_unicast(fabric, Routing::kAuto).tables;
  std::set<NodeIndex> spines;
  for (unsigned offset = 0; offset < 4; ++offset) {
    spines.insert(trace(fabric, tables, fabric.hosts[0], fabric.hosts[1], offset).value()[1].node);
  }
  BOOST_CHECK_EQUAL(spines.size(), 4);
}

BOOST_AUTO_TEST_CASE(multicast_reaches_exactly_the_receivers_and_adds_no_credit_loop) {
  for_many_fabrics([](const Fabric& fabric, std::mt19937& random) {
    const std::vector groups{random_group(fabric, random), random_group(fabric, random),
                             random_group(fabric, random)};
    const MulticastTables tables = route_multicast(fabric, groups);
    Dependencies dependencies =
        follow_all_routes(fabric, route_unicast(fabric, Routing::kAuto).tables);
    for (unsigned number = 0; number < groups.size(); ++number) {
      check_delivery({fabric, tables, multicast_lid(number), dependencies}, groups[number]);
    }
    BOOST_CHECK(!dependencies.has_cycle());
  });
}

BOOST_AUTO_TEST_CASE(a_multicast_tree_spans_only_the_members_that_exist) {
  const Fabric fabric = two_level_tree(4, 2, 1, 2);
  const MulticastGroup group{.receivers = {fabric[fabric.hosts[2]].guid, Guid{0xDEAD}},
                             .senders = {fabric[fabric.hosts[4]].guid}};
  const MulticastTables tables = route_multicast(fabric, {&group, 1});
  BOOST_CHECK_EQUAL(std::ranges::count_if(tables, [](const auto& table) { return !table.empty(); }),
                    3);
}

}  // namespace verbena::sm::test
