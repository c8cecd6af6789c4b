// What a sender makes of the ACKs and windows that a scripted peer gives it.

#include "tcp_pair.hpp"

namespace verbena::offload::test {
namespace {

// Nothing that `a` sends arrives, so only the test answers it.
struct ScriptedPeer : Pair {
  ScriptedPeer() {
    connect();
    a.log.loses = [](const Sent&) { return true; };
  }

  // Windows have a scale of 3.
  TcpSegment ack(std::uint32_t window) const {
    TcpSegment segment = b.next_segment();
    segment.window = window;
    return segment;
  }

  void send_ten_segments() {
    a.send(Data(std::size_t{10} * kMss));
    run();
    a.log.sent.clear();
  }
};

BOOST_FIXTURE_TEST_CASE(a_late_segment_does_not_restore_its_window, ScriptedPeer) {
  const Data data(100);
  TcpSegment early = ack(5000);
  early.payload = data;
  TcpSegment late = ack(0);
  late.sequence = late.sequence + 100;
  late.payload = data;
  a.inject(late);
  a.inject(early);
  BOOST_TEST(a.log.received.size() == 200U);
  BOOST_TEST(a.block().send_window() == 0U);

  TcpSegment update = ack(7);
  update.sequence = update.sequence + 200;
  a.inject(update);
  BOOST_TEST(a.block().send_window() == 56U);
}

BOOST_FIXTURE_TEST_CASE(window_updates_are_not_duplicate_acks, ScriptedPeer) {
  send_ten_segments();
  for (const std::uint32_t window : {5000, 5001, 5002, 5001, 5000}) {
    a.inject(ack(window));
  }
  run();
  BOOST_TEST(a.log.sent.empty());
  for (int duplicate = 0; duplicate < 3; ++duplicate) {
    a.inject(ack(5000));
  }
  run();
  BOOST_CHECK(a.log.sent.size() == 1 && a.log.sent[0].sequence == a.log.send_start);
}

BOOST_FIXTURE_TEST_CASE(with_a_changing_window_only_new_sack_blocks_are_duplicates, ScriptedPeer) {
  send_ten_segments();
  std::uint32_t window = 5000;
  const auto sack = [&](std::uint32_t segments) {
    TcpSegment segment = ack(++window);
    segment.sack[segment.sack_blocks++] = {*segment.ack + kMss,
                                           *segment.ack + (1 + segments) * kMss};
    a.inject(segment);
    run();
  };
  for (const std::uint32_t segments : {1, 1, 1, 2, 2}) {
    sack(segments);
  }
  BOOST_TEST(a.log.sent.empty());
  sack(3);
  BOOST_CHECK(a.log.sent.size() == 1 && a.log.sent[0].sequence == a.log.send_start);
}

BOOST_FIXTURE_TEST_CASE(an_ack_from_before_the_largest_window_drops_its_segment, ScriptedPeer) {
  a.inject(ack(20'000));
  a.inject(ack(10));
  const Data data(10);
  TcpSegment segment = ack(10);
  segment.payload = data;
  for (const std::uint32_t behind : {1U << 31, 1U << 30, 160'001U}) {
    a.log.sent.clear();
    segment.ack = a.block().snd_una() - behind;
    a.inject(segment);
    run();
    BOOST_TEST(a.log.received.empty());
    BOOST_CHECK(a.log.sent.size() == 1 && a.log.sent[0].ack == segment.sequence);
  }
  segment.ack = a.block().snd_una() - 160'000;
  a.inject(segment);
  BOOST_CHECK(a.log.received == data);
}

BOOST_FIXTURE_TEST_CASE(a_silly_window_is_filled_only_after_a_timeout, ScriptedPeer) {
  a.inject(ack(10));
  a.send(Data(kMss));
  run();
  BOOST_TEST(a.log.sent.empty());
  run(kFabricTiming.least_rto);
  BOOST_CHECK(a.log.sent.size() == 1 && a.log.sent[0].bytes == 80);
}

BOOST_FIXTURE_TEST_CASE(after_a_timeout_an_ack_adds_one_segment_at_most, ScriptedPeer) {
  send_ten_segments();
  run(kFabricTiming.least_rto);
  TcpSegment segment = ack(5000);
  segment.ack = *segment.ack + 5 * kMss;
  a.inject(segment);
  BOOST_TEST(a.block()[tcb::kSndCwnd] == 2 * kMss);
}

BOOST_FIXTURE_TEST_CASE(resets_carry_timestamps, ScriptedPeer) {
  a.tcp.abort(a.tid, true);
  TcpSegment stray = ack(10);
  stray.timestamps = {77, 0};
  a.inject(stray);
  run();
  BOOST_REQUIRE(a.log.sent.size() == 2 && a.log.sent[0].timestamps && a.log.sent[1].timestamps);
  BOOST_CHECK(a.log.sent[1].reset && a.log.sent[1].timestamps->echo == 77);
}

}  // namespace
}  // namespace verbena::offload::test
