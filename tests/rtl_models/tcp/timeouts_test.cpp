// Long paths, long silences, and when a connection gives up.

#include "tcp_pair.hpp"

namespace verbena::offload::test {
namespace {

bool lose_all(const Sent& /*sent*/) {
  return true;
}

// The connection outlasts `limit` of silence, and ends soon after.
void check_gives_up(Pair& pair, Picoseconds limit, OffloadStatus status) {
  pair.run(limit);
  BOOST_CHECK(pair.a.log.failure == OffloadStatus::kNone);
  pair.run(kFabricTiming.longest_rto * 2);
  BOOST_CHECK(pair.a.log.failure == status);
}

BOOST_FIXTURE_TEST_CASE(a_connection_gives_up_after_100_s_and_a_syn_after_3_minutes, Pair) {
  run(milliseconds(500'000));
  start_connecting();
  a.log.loses = lose_all;
  check_gives_up(*this, milliseconds(180'000), OffloadStatus::kConnectTimeout);

  // Idle time does not count.
  connect();
  run(milliseconds(500'000));
  b.log.loses = lose_all;
  a.send(Data(10));
  check_gives_up(*this, milliseconds(100'000), OffloadStatus::kTransmitTimeout);

  // Nor do probes that were answered.
  connect({}, {{tcb::kRcvWnd, 0}});
  a.send(Data(10));
  run(milliseconds(500'000));
  b.log.loses = lose_all;
  check_gives_up(*this, milliseconds(99'000), OffloadStatus::kPersistTimeout);
}

BOOST_FIXTURE_TEST_CASE(a_peer_that_talks_but_never_acknowledges_is_given_up_too, Pair) {
  connect();
  a.log.loses = lose_all;
  a.send(Data(10));
  for (int second = 0; second < 102; ++second) {
    b.tcp.return_credits(b.tid, 8, true);
    run(milliseconds(1000));
  }
  BOOST_CHECK(a.log.failure == OffloadStatus::kTransmitTimeout);
}

void check_no_retransmissions(Picoseconds delay) {
  Pair pair({.delay = delay});
  for (const std::uint32_t timestamps : {0, 1}) {
    pair.start_connecting({{tcb::kRecvTstmp, timestamps}});
    pair.run(delay * 4);
    pair.a.send(Data(std::size_t{500} * kMss));
    pair.run(delay * 30);
    BOOST_TEST(pair.b.log.received.size() == 500 * kMss);
    BOOST_TEST(std::ranges::count(pair.a.log.sent, true, &Sent::syn) == 1);
    std::uint32_t sent = 0;
    for (const Sent& segment : pair.a.log.sent) {
      sent += segment.bytes;
    }
    BOOST_TEST(sent == 500 * kMss);
    const Tcb block = pair.a.block();
    const Picoseconds smoothed =
        kFabricTiming.tick * ((block[tcb::kTSrtt] << block[tcb::kRttScale]) / 8);
    BOOST_TEST(smoothed.in_nanoseconds() == (delay * 2).in_nanoseconds(),
               boost::test_tools::tolerance(0.01));
  }
}

BOOST_AUTO_TEST_CASE(a_delay_of_100_ms_needs_no_retransmissions) {
  check_no_retransmissions(milliseconds(100));
}

BOOST_AUTO_TEST_CASE(a_round_trip_beyond_the_longest_timeout_needs_none_either) {
  check_no_retransmissions(milliseconds(1000));
}

// Without timestamps a segment that is sent again gives no sample.
BOOST_AUTO_TEST_CASE(backoff_lasts_until_a_round_trip_is_measured) {
  Pair pair({.delay = milliseconds(10)});
  pair.connect({{tcb::kRecvTstmp, 0}});
  pair.a.set(tcb::kTSrtt, 8);
  for (int message = 0; message < 10; ++message) {
    pair.a.log.sent.clear();
    pair.a.send(Data(10));
    pair.run(milliseconds(100));
  }
  BOOST_TEST(pair.a.sent_data().size() == 1U);
}

BOOST_AUTO_TEST_CASE(time_wait_outlasts_a_repeated_fin_on_a_long_path) {
  Pair pair({.delay = milliseconds(100)});
  pair.connect();
  pair.a.tcp.close(pair.a.tid);
  pair.run(milliseconds(300));
  pair.a.log.loses = [first = true](const Sent&) mutable { return std::exchange(first, false); };
  pair.b.tcp.close(pair.b.tid);
  pair.run(milliseconds(2000));
  BOOST_CHECK(pair.b.log.close_acknowledged && pair.b.log.failure == OffloadStatus::kNone);
}

BOOST_FIXTURE_TEST_CASE(slow_start_begins_again_after_an_idle_time, Pair) {
  connect();
  a.send(Data(std::size_t{100} * kMss));
  run(milliseconds(1));
  BOOST_TEST(a.block()[tcb::kSndCwnd] > 30 * kMss);
  run(kFabricTiming.least_rto);
  BOOST_TEST(a.block()[tcb::kSndCwnd] == 10 * kMss);
}

}  // namespace
}  // namespace verbena::offload::test
