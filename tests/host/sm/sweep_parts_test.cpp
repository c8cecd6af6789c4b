// The parts of a sweep that need no agents: the SMP queue, LIDs, and loaded and packed tables.

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <random>

#include "host/sm/fabrics.hpp"
#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/lids.hpp"
#include "verbena/host/sm/routing/loaded_tables.hpp"
#include "verbena/host/sm/smp_queue.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::sm::test {
namespace {

struct RecordingPort : MadPort {
  void send(wire::ConstBytes mad, const wire::MadAddress& /*to*/) override {
    std::ranges::copy(mad, sent.emplace_back().begin());
  }
  Picoseconds now() const override { return time; }
  void wake_at(Picoseconds at) override { wakes.push_back(at); }

  std::vector<wire::Mad> sent;
  std::vector<Picoseconds> wakes;
  Picoseconds time;
};

struct QueueBench {
  // One request a step, all on the same route.
  void run(std::size_t steps) {
    const auto produce = [this](std::size_t) {
      ++produced;
      queue.submit({PortNumber{1}, PortNumber{7}}, get_request(wire::node_info::kId),
                   [this](const wire::Mad* response) { ++(response ? answered : lost); });
    };
    queue.run({steps, produce, [this] { done = true; }});
  }

  void answer(std::size_t request, wire::MadStatus status = wire::MadStatus::kOk) {
    wire::Mad response = port.sent.at(request);
    wire::mad::kMethod.set(response, wire::Method::kGetResponse);
    wire::mad::kStatus.set(response, status);
    queue.receive(response);
  }

  void sleep() {
    port.time = port.wakes.back();
    queue.wake();
  }

  RecordingPort port;
  SmpQueue queue{port};
  unsigned produced = 0;
  unsigned answered = 0;
  unsigned lost = 0;
  bool done = false;
};

// One switch, whose GUID is the lowest.
struct Star : Fabric {
  explicit Star(unsigned host_count) {
    add_switches(1);
    while (hosts.size() < host_count) {
      add_adapter(switches[0]);
    }
  }

  Port& host(unsigned number) { return (*this)[hosts[number]]; }

  void boot(unsigned number, std::uint16_t lid, std::uint8_t lmc = 0) {
    host(number).lid = Lid{lid};
    host(number).lmc = lmc;
  }

  bool has_lids(const std::vector<unsigned>& expected) const {
    std::vector<unsigned> lids;
    for (const PortRef port : end_ports()) {
      lids.push_back(raw((*this)[port].lid));
    }
    return lids == expected;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(the_queue_makes_requests_only_as_its_window_opens, QueueBench) {
  run(100);
  BOOST_CHECK_EQUAL(produced, SmpQueue::kWindow);
  BOOST_CHECK_EQUAL(wire::smp::kHopCount.get(port.sent[0]), 2);
  BOOST_CHECK(wire::smp::kInitialPath[2].get(port.sent[0]) == PortNumber{7});
  for (unsigned request = 0; request < 100; ++request) {
    BOOST_CHECK(!done);
    BOOST_CHECK_LE(produced, request + SmpQueue::kWindow);
    port.time += microseconds(1);
    answer(request);
  }
  BOOST_CHECK(done);
  BOOST_CHECK_EQUAL(answered, 100);
  BOOST_CHECK_EQUAL(port.wakes.size(), 1);
}

BOOST_FIXTURE_TEST_CASE(the_queue_retries_three_times_and_then_gives_up, QueueBench) {
  run(1);
  queue.wake();  // too early
  for (unsigned attempt = 1; attempt <= 4; ++attempt) {
    BOOST_CHECK_EQUAL(port.sent.size(), attempt);
    BOOST_CHECK(port.wakes.back() == milliseconds(100) * attempt);
    BOOST_CHECK(!done);
    sleep();
  }
  BOOST_CHECK_EQUAL(queue.sent(), 4);
  BOOST_CHECK_EQUAL(lost, 1);
  BOOST_CHECK(done);
}

BOOST_FIXTURE_TEST_CASE(a_late_response_counts_once_and_a_busy_one_not_at_all, QueueBench) {
  run(2);
  answer(1, wire::MadStatus::kBusy);
  sleep();
  BOOST_REQUIRE_EQUAL(port.sent.size(), 4);
  answer(0);
  answer(2);
  BOOST_CHECK_EQUAL(answered, 1);
  answer(3);
  BOOST_CHECK_EQUAL(answered, 2);
  BOOST_CHECK(done);
}

BOOST_FIXTURE_TEST_CASE(a_silent_route_costs_one_wait_until_it_is_forgotten, QueueBench) {
  run(1000);
  for (unsigned attempt = 0; attempt <= SmpQueue::kRetries; ++attempt) {
    sleep();
  }
  BOOST_CHECK_EQUAL(lost, 1000);
  BOOST_CHECK_EQUAL(port.sent.size(), 32);
  queue.forget_silent_routes();
  run(1);
  BOOST_CHECK_EQUAL(port.sent.size(), 33);
}

BOOST_AUTO_TEST_CASE(a_sweep_asked_for_during_another_follows_it) {
  RecordingPort port;
  SubnetManager manager(port, {});
  manager.sweep();
  manager.sweep();
  for (unsigned timeout = 0; timeout < 8; ++timeout) {
    BOOST_REQUIRE(manager.sweeping());
    port.time = port.wakes.back();
    manager.wake();
  }
  BOOST_CHECK(!manager.sweeping());
  BOOST_CHECK_EQUAL(manager.report().mads, 4);
  BOOST_CHECK_EQUAL(manager.report().failure.value_or(""),
                    "the subnet manager's own port does not answer");
}

BOOST_AUTO_TEST_CASE(only_valid_aligned_and_free_lids_are_kept) {
  Star star(6);
  star.boot(0, 8, 2);
  star.boot(1, 10);      // inside the first range
  star.boot(2, 0xFFFF);  // no unicast LID
  star.boot(3, 21, 1);   // not aligned
  star.boot(4, 2);
  star.boot(5, 0xBFFF);
  BOOST_CHECK(!assign_lids(star));
  BOOST_CHECK(star.has_lids({1, 8, 3, 4, 6, 2, 0xBFFF}));
  BOOST_CHECK_EQUAL(star.host(3).lid_count(), 2);
}

BOOST_AUTO_TEST_CASE(an_active_port_keeps_its_lid_against_a_newcomer) {
  Star star(2);
  star.boot(0, 9);
  star.boot(1, 9);
  wire::port_info::kState.set(star.host(1).info, PortState::kActive);
  assign_lids(star);
  BOOST_CHECK(star.has_lids({1, 2, 9}));
}

BOOST_AUTO_TEST_CASE(lids_must_fit_the_smallest_forwarding_table) {
  Star star(3);
  wire::switch_info::kLinearFdbCap.set(star.nodes[0].switch_info, 5);
  star.boot(0, 5);
  star.boot(2, 0, 2);
  BOOST_CHECK(!assign_lids(star));
  BOOST_CHECK(star.has_lids({1, 2, 3, 4}));
  BOOST_CHECK_EQUAL(star.host(2).lid_count(), 1);

  star.add_adapter(star.switches[0]);
  BOOST_CHECK(assign_lids(star).value_or("").starts_with("out of LIDs"));
}

BOOST_AUTO_TEST_CASE(loaded_routes_follow_their_ports_and_keep_their_holes) {
  Star star(4);
  star.boot(0, 4, 1);
  star.boot(2, 6);
  const std::vector<LoadedTable> dump{{star.nodes[0].guid,
                                       {{Lid{20}, PortNumber{1}, star.host(0).guid},
                                        {Lid{21}, PortNumber{2}, star.host(0).guid},
                                        {Lid{4}, PortNumber{9}},
                                        {Lid{7}, PortNumber{2}, star.host(1).guid},
                                        {Lid{6}, PortNumber{3}},
                                        {Lid{2}, PortNumber{4}, Guid{0xDEAD}}}}};
  assign_lids(star, dumped_lids(dump));
  BOOST_CHECK(star.has_lids({1, 4, 7, 6, 2}));

  WarningLog warnings;
  const LinearTable expected{kNoPort,       kNoPort,       kNoPort,       kNoPort,
                             PortNumber{1}, PortNumber{2}, PortNumber{3}, PortNumber{2}};
  BOOST_CHECK(adopt_tables(star, dump, warnings)[0] == expected);
  BOOST_REQUIRE_EQUAL(warnings.list().size(), 1);
  BOOST_CHECK(warnings.list()[0].ends_with("dead"));
}

BOOST_AUTO_TEST_CASE(a_switch_without_a_loaded_table_gets_a_warning_and_no_routes) {
  Star star(1);
  assign_lids(star);
  WarningLog warnings;
  BOOST_CHECK(adopt_tables(star, {}, warnings)[0] == LinearTable(3, kNoPort));
  BOOST_CHECK_EQUAL(warnings.list().size(), 1);
}

BOOST_AUTO_TEST_CASE(packed_tables_keep_every_entry_and_share_equal_blocks) {
  constexpr unsigned kEntries = wire::linear_table::kBlockEntries;
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    LinearTables tables;
    for (const unsigned size : {0U, 1U, kEntries - 1, kEntries, kEntries + 1, 40 * kEntries + 7}) {
      // Mostly one port, so that some blocks repeat and others differ in one entry.
      std::ranges::generate(tables.emplace_back(size), [&random] {
        return static_cast<PortNumber>(random() % kEntries == 0 ? random() % 256 : 1);
      });
    }
    tables.push_back(tables.back());
    const PackedTables packed = PackedTable::pack(tables);
    BOOST_REQUIRE_EQUAL(packed.size(), tables.size());
    for (std::size_t node = 0; node < tables.size(); ++node) {
      const LinearTable& table = tables[node];
      BOOST_CHECK(packed[node].unpack() == table);
      BOOST_REQUIRE_EQUAL(packed[node].block_count(), block_count(table));
      for (unsigned lid = 0; lid < block_count(table) * kEntries; ++lid) {
        const PortNumber sent{packed[node].block(lid / kEntries)[lid % kEntries]};
        BOOST_CHECK(sent == (lid < table.size() ? table[lid] : kNoPort));
        BOOST_CHECK(lid >= table.size() || packed[node][static_cast<Lid>(lid)] == table[lid]);
      }
    }
    BOOST_CHECK(&packed[5].block(3) == &packed[6].block(3));
  }
}

}  // namespace verbena::sm::test
