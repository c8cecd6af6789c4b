// Each flag is set in mid-connection, and must change what is on the wire.

#include "tcp_pair.hpp"

namespace verbena::offload::test {
namespace {

using Sizes = std::vector<std::uint32_t>;

// Of the data segments since the last call.
Sizes take_sizes(End& sender) {
  Sizes sizes;
  for (const Sent& sent : sender.sent_data()) {
    sizes.push_back(sent.bytes);
  }
  sender.log.sent.clear();
  return sizes;
}

BOOST_FIXTURE_TEST_CASE(nagle_gathers_short_writes, Pair) {
  connect();
  for (const std::uint32_t nagle : {0, 1, 0}) {
    a.set(tcb::kNagle, nagle);
    for (int i = 0; i < 3; ++i) {
      a.send(Data(10));
    }
    run();
    BOOST_TEST(take_sizes(a) == (nagle == 1 ? Sizes{10, 20} : Sizes{10, 10, 10}));
  }
}

BOOST_FIXTURE_TEST_CASE(more_holds_a_short_segment_and_a_record_ends_one, Pair) {
  connect();
  a.send(Data(10), Boundary::kMore);
  run();
  BOOST_CHECK(a.log.sent.empty());
  a.send(Data(10));
  run();
  BOOST_CHECK(a.log.sent.at(0).push && take_sizes(a) == Sizes{20});
  a.send(Data(10), Boundary::kMore);
  run(milliseconds(5));
  BOOST_CHECK(!a.log.sent.at(0).push && take_sizes(a) == Sizes{10});

  a.set(tcb::kSndCwnd, kMss);
  for (int i = 0; i < 2; ++i) {
    a.send(Data(2000), Boundary::kRecord);
  }
  run(milliseconds(1));
  BOOST_TEST(take_sizes(a) == (Sizes{kMss, 2000 - kMss, kMss, 2000 - kMss}));
}

BOOST_FIXTURE_TEST_CASE(dack_delays_acks_and_dack_mss_takes_every_second, Pair) {
  connect();
  const auto acks_for_six_segments = [&] {
    b.log.sent.clear();
    a.send(Data(std::size_t{6} * kMss));
    run();
    return b.log.sent.size();
  };
  BOOST_TEST(acks_for_six_segments() == 6U);
  b.set(tcb::kDack, 1);
  BOOST_TEST(acks_for_six_segments() == 0U);
  BOOST_CHECK(b.block().has(tcb::kDackTimer));
  run(kFabricTiming.delayed_ack);
  BOOST_CHECK(b.log.sent.size() == 1 && a.block().in_flight() == 0);
  b.set(tcb::kDackMss, 1);
  BOOST_TEST(acks_for_six_segments() == 3U);

  a.send(Data(10));
  run(kOneWay * 2);
  b.set(tcb::kDack, 0);
  run(kOneWay * 2);
  BOOST_TEST(a.block().in_flight() == 0U);
}

BOOST_FIXTURE_TEST_CASE(keepalive_probes_an_idle_peer_and_gives_up_on_a_dead_one, Pair) {
  connect();
  run(milliseconds(5000));
  BOOST_CHECK(a.log.sent.empty());
  a.set(tcb::kKeepalive, 1);
  run(milliseconds(20'500));
  BOOST_CHECK(a.log.sent.size() == 20 && b.log.sent.size() == 20);
  a.set(tcb::kKeepalive, 0);
  run(milliseconds(5000));
  BOOST_TEST(a.log.sent.size() == 20U);

  a.set(tcb::kKeepalive, 1);
  b.log.loses = [](const Sent&) { return true; };
  run(milliseconds(20'000));
  BOOST_CHECK(a.log.failure == OffloadStatus::kKeepaliveTimeout);
  BOOST_CHECK(a.log.sent.size() == 20 + 9 + 1 && a.log.sent.back().reset);
}

BOOST_FIXTURE_TEST_CASE(coalescing_tells_the_host_less_often, Pair) {
  connect();
  const auto deliveries = [&](Boundary boundary) {
    b.log.deliveries = 0;
    for (int i = 0; i < 4; ++i) {
      a.send(Data(kMss), boundary);
    }
    run();
    BOOST_TEST(b.log.received.size() == a.log.acknowledged);
    return b.log.deliveries;
  };
  BOOST_TEST(deliveries(Boundary::kMore) == 4U);
  b.set(tcb::kRcvCoalesceEnable, 1);
  BOOST_TEST(deliveries(Boundary::kPush) == 1U);
  b.set(tcb::kRcvCoalescePush, 1);
  BOOST_TEST(deliveries(Boundary::kMore) == 1U);
  BOOST_TEST(deliveries(Boundary::kPush) == 4U);
}

BOOST_AUTO_TEST_CASE(pacing_spreads_a_burst) {
  Pair pair({.delay = microseconds(400)});
  const auto time_of_ten_segments = [&](std::optional<tcb::Field> flag) {
    pair.connect();
    if (flag) {
      pair.a.set(*flag, 1);
    }
    pair.a.send(Data(std::size_t{10} * kMss));
    pair.run(milliseconds(2));
    return (pair.a.log.sent.at(9).time - pair.a.log.sent.at(0).time).in_nanoseconds();
  };
  const auto near = boost::test_tools::tolerance(0.03);
  BOOST_TEST(time_of_ten_segments({}) == 9 * 1538 * 0.8, near);
  BOOST_TEST(time_of_ten_segments(tcb::kTxPaceFixed) == 9 * 10'000.0, near);
  BOOST_TEST(time_of_ten_segments(tcb::kTxPaceAuto) == 0.9 * 400'000, near);
}

BOOST_FIXTURE_TEST_CASE(half_close_lets_fin_wait_2_last, Pair) {
  for (const std::uint32_t half_close : {0, 1}) {
    connect();
    a.set(tcb::kHalfClose, half_close);
    a.tcp.close(a.tid);
    run(milliseconds(59'000));
    BOOST_CHECK(a.state() == tcb::State::kFinWait2);
    run(milliseconds(200'000));
    BOOST_CHECK(a.log.failure ==
                (half_close == 1 ? OffloadStatus::kNone : OffloadStatus::kFinWait2Timeout));
  }
}

BOOST_FIXTURE_TEST_CASE(ssws_disabled_fills_a_sliver_of_window, Pair) {
  for (const std::uint32_t disabled : {0, 1}) {
    connect({}, {{tcb::kRcvWnd, kMss + 80}});
    a.set(tcb::kSswsDisabled, disabled);
    a.send(Data(std::size_t{2} * kMss));
    run(kOneWay);
    BOOST_TEST(take_sizes(a) == (disabled == 1 ? Sizes{kMss, 80} : Sizes{kMss}));
    run(milliseconds(1));
  }
}

BOOST_FIXTURE_TEST_CASE(without_flow_control_taking_data_reopens_the_window, Pair) {
  connect();
  b.log.reading = false;
  Data taken(1000);
  for (const std::uint32_t disabled : {0, 1}) {
    b.set(tcb::kRxFlowControlDisable, disabled);
    const std::uint32_t before = b.block()[tcb::kRcvWnd];
    a.send(taken);
    run();
    b.tcp.take(b.tid, taken);
    BOOST_TEST(b.block()[tcb::kRcvWnd] == before - (disabled == 1 ? 0 : 1000));
  }
}

BOOST_FIXTURE_TEST_CASE(fields_that_are_set_show_in_the_next_segment, Pair) {
  connect();
  a.set(tcb::kTos, 46);
  a.set(tcb::kTimestampOffset, 5);
  a.set(tcb::kTMaxseg, wire::tcp::mtu_index(576));
  a.set(tcb::kRcvWnd, 8000);
  a.send(Data(1000));
  run();
  const Sent& sent = a.log.sent.at(0);
  BOOST_CHECK(sent.dscp == 46 && sent.timestamps->value >> 28 == 5);
  BOOST_CHECK(sent.bytes == 576 - 52 && sent.window == 8000 >> 3);
}

}  // namespace
}  // namespace verbena::offload::test
