// The whole manager on a subnet that changes, and the queries that it answers.

#include <boost/test/unit_test.hpp>

#include "host/sm/fake_subnet.hpp"
#include "verbena/host/sm/sa_client.hpp"

namespace verbena::sm::test {
namespace {

namespace mad = wire::mad;
namespace sa = wire::sa;
namespace path = sa::path_record;
namespace member = sa::member_record;
namespace port_info = wire::port_info;
using wire::MadStatus;
using wire::Method;
using Message = FakeSubnet::Message;
using Ports = std::vector<PortRef>;

constexpr Gid kGroup{0xFF12'0000'0000'0000, Guid{1}};
constexpr Picoseconds kInterval = SubnetManager::kLightSweepInterval;

// Three leaves of two hosts under two spines.
struct Cold : FakeSubnet {
  Cold() : FakeSubnet(two_level_tree(3, 2, 1, 2), {.qos = QosOptions{}}) {}

  wire::Mad path_query(PortRef from, PortRef to, sa::ComponentMask more = 0,
                       Method method = Method::kGet) const {
    wire::Mad query =
        sa_request(method, path::kId, path::component::kSgid | path::component::kDgid | more);
    path::kSgid.set(sa::data(query), gid_of(from));
    path::kDgid.set(sa::data(query), gid_of(to));
    return query;
  }

  wire::Mad joining(unsigned host, Gid group = kGroup,
                    JoinState state = JoinState::kFullMember) const {
    return join_request(group, gid_of(hosts[host]), state, Mtu::k2048);
  }

  wire::Mad leaving(unsigned host, Gid group = kGroup) const {
    wire::Mad request = joining(host, group);
    mad::kMethod.set(request, Method::kDelete);
    return request;
  }

  MadStatus status_of(wire::ConstBytes request) { return mad::kStatus.get(ask(request)); }

  Message record_for(const wire::Mad& request) {
    const Message response = ask(request);
    BOOST_REQUIRE_EQUAL(raw(mad::kStatus.get(response)), 0);
    return {response.begin() + sa::kDataOffset, response.end()};
  }

  std::size_t count_records(const wire::Mad& request) {
    const std::size_t bytes = record_for(request).size();
    BOOST_CHECK(wire::rmpp::kActive.get(answers.front()));
    return bytes == 0 ? 0 : bytes / 8 / sa::kAttributeOffset.get(answers.front());
  }
};

// The second sweep clears PortStateChange.
struct Up : Cold {
  Up() {
    sweep();
    sweep();
    sweeps = 0;
    sets.clear();
  }
};

wire::Mad smp(wire::MadClass mad_class, Method method, wire::AttributeId attribute) {
  wire::Mad packet = sa_request(method, attribute);
  mad::kClass.set(packet, mad_class);
  mad::kClassVersion.set(packet, 1);
  return packet;
}

wire::Mad trap(wire::notice::Trap number) {
  wire::Mad packet = smp(wire::MadClass::kLidRouted, Method::kTrap, wire::notice::kId);
  wire::notice::kIsGeneric.set(wire::smp::data(packet), true);
  wire::notice::kTrap.set(wire::smp::data(packet), number);
  return packet;
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_quiet_subnet_is_watched_and_never_written_to, Up) {
  BOOST_CHECK(sm.report().complete);
  BOOST_CHECK_EQUAL(sm.report().active_links, 12);
  unsigned requests = 0;
  after_request = [&](const wire::Mad&) { ++requests; };
  pass(kInterval * 3);
  BOOST_CHECK_EQUAL(requests, 3 * (switches.size() + 1));
  BOOST_CHECK_EQUAL(sweeps, 0);
  sweep();
  BOOST_CHECK(sets.empty());
}

BOOST_FIXTURE_TEST_CASE(a_light_sweep_finds_a_cut_and_its_repair, Up) {
  const PortRef far = unplug(trunks[0]);
  BOOST_CHECK(!all_hosts_connect());
  pass(kInterval + milliseconds(500));  // what lies behind the cut times out
  BOOST_CHECK(all_hosts_connect());
  BOOST_CHECK_EQUAL(count_sets(wire::sl2vl_table::kId) + count_sets(port_info::kId), 0);

  plug(trunks[0], far);
  pass(kInterval * 3);
  BOOST_CHECK((*this)[far].state() == PortState::kActive);
  BOOST_CHECK_EQUAL(count_sets(wire::sl2vl_table::kId), 2);
  BOOST_CHECK_EQUAL(sweeps, 2);
}

BOOST_AUTO_TEST_CASE(a_cut_at_any_moment_of_a_sweep_is_routed_round) {
  for (unsigned moment = 1, requests = moment; requests >= moment; ++moment) {
    Up subnet;
    subnet.reset(subnet.switches[3]);
    requests = 0;
    subnet.after_request = [&](const wire::Mad&) {
      if (++requests == moment) {
        subnet.unplug(subnet.trunks[1]);
      }
    };
    subnet.sweep();
    subnet.after_request = {};
    subnet.pass(kInterval * 2);
    BOOST_TEST_INFO("after request " << moment);
    BOOST_CHECK(subnet.all_hosts_connect() && subnet.sm.report().complete);
  }
}

BOOST_FIXTURE_TEST_CASE(traps_are_repressed_and_share_sweeps, Up) {
  BOOST_CHECK(mad::kMethod.get(ask(trap(wire::notice::Trap::kBadPKey))) == Method::kTrapRepress);
  BOOST_CHECK_EQUAL(sweeps, 0);
  for (unsigned i = 0; i < 5; ++i) {
    sm.receive(trap(wire::notice::Trap::kLinkStateChanged), {});
  }
  settle();
  BOOST_CHECK_EQUAL(answers.size(), 6);
  BOOST_CHECK_EQUAL(sweeps, 2);
  ask(trap(wire::notice::Trap::kLocalChanges));
  BOOST_CHECK_EQUAL(sweeps, 3);
}

BOOST_FIXTURE_TEST_CASE(a_switch_that_was_reset_is_programmed_again, Up) {
  const Lid group = joined_lid(ask(joining(2))).value();
  ask(joining(4));
  const Lid own = lid_of({switches[1], kManagementPort});
  reset(switches[1]);
  sweep();
  BOOST_CHECK(all_hosts_connect());
  BOOST_CHECK(receivers(hosts[4], group) == Ports{hosts[2]});
  BOOST_CHECK(lid_of({switches[1], kManagementPort}) == own);
  BOOST_CHECK_EQUAL(count_sets(wire::linear_table::kId), 1);
}

BOOST_FIXTURE_TEST_CASE(a_retry_does_not_hide_a_reset, Cold) {
  const NodeIndex leaf = switches[1];
  bool lost = false;
  loses = [&](NodeIndex node, const wire::Mad& request) {
    return node == leaf && mad::kMethod.get(request) == Method::kSet &&
           mad::kAttribute.get(request) == wire::switch_info::kId && !std::exchange(lost, true);
  };
  sweep();
  reset(leaf);
  pass(kInterval * 2);
  BOOST_CHECK(lost && all_hosts_connect());
}

BOOST_FIXTURE_TEST_CASE(the_lid_of_an_absent_port_waits_for_it, Up) {
  const Lid lid = lid_of(hosts[1]);
  const PortRef socket = unplug(hosts[1]);
  sweep();
  reset(hosts[1].node);
  (*this)[hosts[3].node].guid = Guid{999};  // replaced by another adapter
  reset(hosts[3].node);
  sweep();
  BOOST_CHECK_EQUAL(raw(lid_of(hosts[3])), nodes.size() + 1);
  plug(hosts[1], socket);
  sweep();
  BOOST_CHECK(lid_of(hosts[1]) == lid);
}

BOOST_FIXTURE_TEST_CASE(the_lid_of_an_absent_port_goes_when_no_other_is_free, Up) {
  wire::switch_info::kLinearFdbCap.set((*this)[switches[0]].switch_info, 12);
  const Lid lid = lid_of(hosts[3]);
  (*this)[hosts[3].node].guid = Guid{999};
  reset(hosts[3].node);
  sweep();
  BOOST_CHECK(lid_of(hosts[3]) == lid);
}

BOOST_FIXTURE_TEST_CASE(an_incomplete_sweep_is_repeated, Cold) {
  silent = {hosts[5].node};
  sweep();
  pass(kInterval * 2);
  BOOST_CHECK(!sm.report().complete);
  silent.clear();
  pass(kInterval * 2);
  BOOST_CHECK(sm.report().complete && all_hosts_connect());
}

BOOST_FIXTURE_TEST_CASE(the_manager_stands_by_until_the_master_is_gone, Cold) {
  const auto own_info = [this](wire::MadClass mad_class) {
    const Message reply = ask(smp(mad_class, Method::kGet, wire::sm_info::kId));
    BOOST_CHECK_EQUAL(wire::smp::kReturning.get(reply), mad_class != wire::MadClass::kLidRouted);
    AttributeData data;
    std::copy_n(reply.begin() + wire::smp::kDataOffset, data.size(), data.begin());
    return SmInfo::decode(data);
  };
  port_info::kCapabilityMask.set((*this)[hosts[5]].info, port_info::kIsSm);
  rival = SmInfo{.guid = Guid{999}, .priority = 0, .state = ManagerState::kMaster};
  sweep();
  pass(kInterval * 2);
  BOOST_CHECK(sets.empty() && sm.report().master && sweeps == 1);
  const SmInfo standby = own_info(wire::MadClass::kDirectedRoute);
  BOOST_CHECK(standby.state == ManagerState::kStandby && standby.guid == gid_of(hosts[0]).guid);
  BOOST_CHECK(status_of(joining(1)) == MadStatus::kBusy);

  rival.reset();
  pass(SubnetManager::kMasterPollInterval);
  BOOST_CHECK(all_hosts_connect());
  const SmInfo master = own_info(wire::MadClass::kLidRouted);
  BOOST_CHECK(master.state == ManagerState::kMaster && master.activity > standby.activity);
}

BOOST_AUTO_TEST_CASE(of_two_like_managers_exactly_one_yields) {
  for (const ManagerState state : {ManagerState::kDiscovering, ManagerState::kMaster}) {
    const SmInfo low{.guid = Guid{1}, .state = state};
    const SmInfo high{.guid = Guid{2}, .state = state};
    BOOST_CHECK(high.yields_to(low) && !low.yields_to(high));
  }
}

BOOST_FIXTURE_TEST_CASE(a_new_master_asks_active_hosts_to_join_again, Cold) {
  for (const PortRef end : {hosts[2], *(*this)[hosts[2]].peer}) {
    port_info::kState.set((*this)[end].info, PortState::kActive);
  }
  sweep();
  for (const PortRef host : hosts) {
    BOOST_CHECK_EQUAL(port_info::kClientReregister.get((*this)[host].info), host == hosts[2]);
  }
}

BOOST_FIXTURE_TEST_CASE(a_path_is_as_narrow_as_its_narrowest_link, Cold) {
  for (const PortRef trunk : {trunks[2], trunks[5]}) {  // those of the last leaf
    port_info::kMtuCap.set((*this)[trunk].info, Mtu::k1024);
    port_info::kLinkSpeedExtActive.set((*this)[trunk].info, 1);
  }
  sweep();
  const Message wide = record_for(path_query(hosts[0], hosts[2]));
  BOOST_CHECK(path::kMtu.value.get(wide) == Mtu::k4096);
  BOOST_CHECK(path::kRate.value.get(wide) == sa::Rate::k400);
  BOOST_CHECK(path::kDlid.get(wide) == lid_of(hosts[2]) && path::kReversible.get(wide));

  const auto select = [this](const auto& field, sa::Selector selector, auto bound) {
    wire::Mad query = path_query(hosts[0], hosts[4], field.components());
    field.selector.set(sa::data(query), selector);
    field.value.set(sa::data(query), bound);
    return status_of(query) == sa::kNoRecords ? std::nullopt
                                              : std::optional(field.value.get(record_for(query)));
  };
  using enum sa::Selector;
  BOOST_CHECK(select(path::kMtu, kBest, Mtu::k256) == Mtu::k1024);
  BOOST_CHECK(select(path::kMtu, kLessThan, Mtu::k1024) == Mtu::k512);
  BOOST_CHECK(!select(path::kMtu, kLessThan, Mtu::k256));
  BOOST_CHECK(!select(path::kMtu, kExactly, Mtu::k2048));
  BOOST_CHECK(select(path::kRate, kGreaterThan, sa::Rate::k50) == sa::Rate::k56);
  BOOST_CHECK(select(path::kRate, kLessThan, sa::Rate::k56) == sa::Rate::k50);
  BOOST_CHECK(select(path::kRate, kExactly, sa::Rate::k28) == sa::Rate::k28);
  BOOST_CHECK(!select(path::kRate, kGreaterThan, sa::Rate::k56));
  BOOST_CHECK(!select(path::kRate, kExactly, sa::Rate::k80));
  BOOST_CHECK(select(path::kRate, kLessThan, sa::Rate::k50) == sa::Rate::k60);  // it carries 48
}

BOOST_FIXTURE_TEST_CASE(a_range_of_lids_gives_a_path_for_each_pair, Cold) {
  port_info::kLmc.set((*this)[hosts[1]].info, 1);
  port_info::kLmc.set((*this)[hosts[2]].info, 2);
  sweep();
  const Message table = record_for(path_query(hosts[1], hosts[2], 0, Method::kGetTable));
  std::set<std::pair<Lid, Lid>> pairs;
  for (auto rest = std::span(table); !rest.empty(); rest = rest.subspan(path::kBytes)) {
    pairs.emplace(path::kSlid.get(rest), path::kDlid.get(rest));
  }
  BOOST_CHECK(pairs.size() == 8 && table.size() == pairs.size() * path::kBytes);

  wire::Mad all = sa_request(Method::kGetTable, path::kId, path::component::kPathCount);
  path::kPathCount.set(sa::data(all), 1);
  BOOST_CHECK_EQUAL(count_records(all), nodes.size() * nodes.size());

  wire::Mad node = sa_request(Method::kGet, sa::node_record::kId, sa::kRecordLidComponent);
  sa::kRecordLid.set(sa::data(node), static_cast<Lid>(raw(lid_of(hosts[2])) + 3));
  BOOST_CHECK(sa::kRecordLid.get(record_for(node)) == lid_of(hosts[2]));
}

BOOST_AUTO_TEST_CASE(a_hole_in_the_tables_leaves_a_path_one_way) {
  const Fabric star = two_level_tree(1, 0, 1, 2);
  const LoadedTable table{star.nodes[0].guid, {{Lid{7}, PortNumber{2}, star[star.hosts[1]].guid}}};
  FakeSubnet subnet(star, {.tables = std::vector{table}});
  subnet.sweep();
  wire::Mad query =
      sa_request(Method::kGet, path::kId, path::component::kSlid | path::component::kDlid);
  path::kSlid.set(sa::data(query), subnet.lid_of(star.hosts[0]));
  path::kDlid.set(sa::data(query), Lid{7});
  const Message one_way = subnet.ask(query);
  BOOST_CHECK(mad::kStatus.get(one_way) == MadStatus::kOk);
  BOOST_CHECK(!path::kReversible.get(std::span(one_way).subspan(sa::kDataOffset)));
  sa::kComponentMask.set(query, sa::kComponentMask.get(query) | path::component::kReversible);
  path::kReversible.set(sa::data(query), true);
  BOOST_CHECK(mad::kStatus.get(subnet.ask(query)) == sa::kNoRecords);
}

BOOST_AUTO_TEST_CASE(a_table_too_large_is_refused) {
  FakeSubnet subnet(two_level_tree(26, 1, 1, 20));
  subnet.sweep();
  BOOST_CHECK(mad::kStatus.get(subnet.ask(sa_request(Method::kGetTable, path::kId))) ==
              sa::kNoResources);
}

BOOST_FIXTURE_TEST_CASE(records_are_matched_by_their_components, Cold) {
  port_info::kCapabilityMask.set((*this)[hosts[0]].info, port_info::kIsSm | port_info::kHasTraps);
  sweep();
  const auto table = [](wire::AttributeId id) { return sa_request(Method::kGetTable, id); };
  BOOST_CHECK_EQUAL(count_records(table(sa::node_record::kId)), 11);
  BOOST_CHECK_EQUAL(count_records(table(sa::link_record::kId)), 24);
  BOOST_CHECK_EQUAL(count_records(table(sa::port_info_record::kId)), 24 + 5);
  BOOST_CHECK_EQUAL(count_records(table(sa::switch_info_record::kId)), 5);
  BOOST_CHECK_EQUAL(count_records(table(sa::linear_table_record::kId)), 5);
  BOOST_CHECK_EQUAL(count_records(table(sa::sm_info_record::kId)), 1);

  namespace record = sa::port_info_record;
  wire::Mad query = sa_request(Method::kGetTable, record::kId, record::component::kCapabilityMask);
  const wire::Bytes wanted = sa::data(query).subspan(record::kPortInfoOffset);
  port_info::kCapabilityMask.set(wanted, port_info::kIsSm);
  BOOST_CHECK_EQUAL(count_records(query), 0);
  record::modifier::kMatchCapabilityBits.set(query, true);
  BOOST_CHECK_EQUAL(count_records(query), 1);

  sa::kComponentMask.set(query, 1ULL << 54);  // LinkSpeedExtActive, near the record's end
  port_info::kLinkSpeedExtActive.set(wanted, 8);
  BOOST_CHECK_EQUAL(count_records(query), 24 + 5);
  port_info::kLinkSpeedExtActive.set(wanted, 9);
  BOOST_CHECK_EQUAL(count_records(query), 0);
}

BOOST_FIXTURE_TEST_CASE(a_join_writes_only_what_changes_and_is_answered_after_that, Up) {
  const Lid lid = joined_lid(ask(joining(2))).value();
  ask(joining(4, kGroup, JoinState::kSendOnlyNonMember));
  BOOST_CHECK(receivers(hosts[4], lid) == Ports{hosts[2]} && receivers(hosts[2], lid).empty());

  sets.clear();
  answers.clear();
  sm.receive(joining(3), {});
  BOOST_CHECK(answers.empty());
  settle();
  BOOST_CHECK(sets.size() == 1 && joined_lid(answers.at(0)) == lid);
  BOOST_CHECK(receivers(hosts[4], lid) == (Ports{hosts[2], hosts[3]}));

  BOOST_CHECK(mad::kMethod.get(ask(leaving(2))) == Method::kDeleteResponse);
  BOOST_CHECK(receivers(hosts[4], lid) == Ports{hosts[3]});
  BOOST_CHECK(status_of(leaving(2)) == sa::kInvalidRequest);
  ask(leaving(3));
  BOOST_CHECK(receivers(hosts[2], lid).empty());
  BOOST_CHECK_EQUAL(count_records(sa_request(Method::kGetTable, member::kId)), 0);
  BOOST_CHECK_EQUAL(sweeps, 0);
}

BOOST_FIXTURE_TEST_CASE(a_join_that_a_switch_misses_waits_for_a_sweep, Up) {
  const Lid lid = joined_lid(ask(joining(2))).value();
  answers.clear();
  silent = {switches[1]};
  sm.receive(joining(3), {});
  pass(milliseconds(350));
  BOOST_CHECK(answers.empty());
  silent.clear();
  pass(milliseconds(100));
  BOOST_CHECK(answers.size() == 1 && receivers(hosts[2], lid) == Ports{hosts[3]});
}

BOOST_FIXTURE_TEST_CASE(during_a_sweep_queries_are_answered_and_joins_wait, Up) {
  const PortRef socket = unplug(hosts[5]);
  sweep();
  plug(hosts[5], socket);
  sm.sweep();
  sm.receive(joining(5), {});
  sm.receive(path_query(hosts[0], hosts[2]), {});
  BOOST_CHECK(answers.size() == 1 && mad::kStatus.get(answers[0]) == MadStatus::kOk);
  settle();
  BOOST_CHECK(joined_lid(answers.at(1)));
}

BOOST_FIXTURE_TEST_CASE(multicast_lids_run_out_and_are_reused, Up) {
  std::vector<Gid> groups;
  while (groups.size() < kMulticastCapacity) {
    groups.push_back(member::kMgid.get(record_for(joining(1, Gid{}))));
    BOOST_CHECK(groups.back().is_multicast());
  }
  BOOST_CHECK(status_of(joining(1)) == sa::kNoResources);
  BOOST_CHECK_THROW(sm.add_group({}), std::length_error);
  ask(leaving(1, groups[35]));
  BOOST_CHECK(joined_lid(ask(joining(5))) == multicast_lid(35));
  BOOST_CHECK(receivers(hosts[4], multicast_lid(35)) == Ports{hosts[5]});
  BOOST_CHECK(receivers(hosts[0], multicast_lid(35)).empty());
}

BOOST_FIXTURE_TEST_CASE(members_that_leave_the_subnet_are_dropped, Up) {
  sm.add_group({.receivers = {gid_of(hosts[1]).guid}});
  ask(joining(2));
  ask(joining(3));
  wire::Mad members = sa_request(Method::kGetTable, member::kId);
  BOOST_CHECK_EQUAL(count_records(members), 2);
  sa::kSmKey.set(members, 1);
  BOOST_CHECK_EQUAL(count_records(members), 3);
  for (const PortRef host : {hosts[1], hosts[3]}) {
    const PortRef socket = unplug(host);
    sweep();
    plug(host, socket);
    sweep();
  }
  BOOST_CHECK_EQUAL(count_records(members), 2);  // the fixed member is back
}

BOOST_FIXTURE_TEST_CASE(bad_requests_get_their_status, Up) {
  const auto with = [](wire::Mad request, auto field, auto value) {
    field.set(request, value);
    return request;
  };
  const auto bare = [&](const wire::Mad& join) {
    return with(join, sa::kComponentMask, member::component::kToJoin);
  };
  BOOST_CHECK(status_of(bare(joining(1))) == sa::kInsufficientComponents);
  const Message ipoib = record_for(bare(joining(1, {0xFF12'401B'FFFF'0000, Guid{0xFFFF'FFFF}})));
  BOOST_CHECK(member::kMtu.value.get(ipoib) == Mtu::k2048 && member::kQKey.get(ipoib) == 0xB1B);
  BOOST_CHECK(status_of(joining(1, kGroup, JoinState::kNonMember)) == sa::kInvalidRequest);
  BOOST_CHECK(status_of(joining(1, gid_of(hosts[2]))) == sa::kInvalidRequest);
  BOOST_CHECK(status_of(join_request(kGroup, {}, JoinState::kFullMember, Mtu::k256)) ==
              sa::kInvalidGid);
  ask(joining(1));
  BOOST_CHECK(status_of(join_request(kGroup, gid_of(hosts[2]), JoinState::kFullMember,
                                     Mtu::k256)) == sa::kInvalidRequest);

  const wire::Mad nodes_get = sa_request(Method::kGet, sa::node_record::kId);
  BOOST_CHECK(status_of(nodes_get) == sa::kTooManyRecords);
  BOOST_CHECK(status_of(with(nodes_get, mad::kClassVersion, 1U)) == MadStatus::kBadVersion);
  BOOST_CHECK(status_of(with(nodes_get, mad::kMethod, Method::kSet)) ==
              MadStatus::kUnsupportedAttribute);
  BOOST_CHECK(status_of(with(nodes_get, mad::kMethod, Method{0x13})) ==
              MadStatus::kUnsupportedMethod);
  BOOST_CHECK(status_of(std::span(nodes_get).first(30)) == sa::kInvalidRequest);
  BOOST_CHECK(status_of(path_query(hosts[0], hosts[1], path::component::kPKey)) == sa::kNoRecords);
}

BOOST_FIXTURE_TEST_CASE(mangled_requests_leave_the_subnet_working, Up) {
  std::vector<wire::Mad> seeds{joining(1), joining(2, Gid{}), leaving(1),
                               path_query(hosts[0], hosts[3], 0, Method::kGetTable),
                               trap(wire::notice::Trap::kBadMKey)};
  for (std::uint16_t attribute = 0x11; attribute <= 0x20; ++attribute) {
    seeds.push_back(sa_request(Method::kGetTable, wire::AttributeId{attribute}));
  }
  std::mt19937 random(1);
  for (unsigned round = 0; round < 20'000; ++round) {
    const wire::Mad& seed = seeds[random() % (round % 2 == 0 ? 4 : seeds.size())];
    Message request(seed.begin(), seed.end());
    for (auto changes = random() % 12; changes > 0; --changes) {
      request[random() % 120] = static_cast<std::uint8_t>(random());
    }
    request.resize(random() % 8 == 0 ? random() % 300 : request.size());
    answers.clear();
    sm.receive(Message(request), {});
    settle();
    BOOST_REQUIRE_LE(answers.size(), 1);
  }
  BOOST_CHECK(all_hosts_connect() && status_of(path_query(hosts[0], hosts[3])) == MadStatus::kOk);
}

BOOST_AUTO_TEST_CASE(a_large_subnet_comes_up_although_smps_by_lid_are_lost) {
  FakeSubnet subnet(two_level_tree(48, 1, 1, 3));
  subnet.sweep();
  subnet.pass(SmpQueue::kTimeout * 2);
  BOOST_TEST(subnet.lid_routed_requests == SmpQueue::kWindow);
  BOOST_TEST(subnet.sm.report().complete);
  BOOST_TEST(subnet.all_hosts_connect());
}

}  // namespace verbena::sm::test
