#include "tcp_pair.hpp"

namespace verbena::offload::test {
namespace {

Data segments_of_data(std::size_t count) {
  return random_data(count * kMss);
}

// The data segments that left more than once, counted from the connection's first.
std::vector<std::uint32_t> repeated(const End& sender) {
  std::set<std::uint32_t> seen;
  std::vector<std::uint32_t> again;
  for (const Sent& sent : sender.sent_data()) {
    if (const std::uint32_t at = sent.sequence - sender.log.send_start; !seen.insert(at).second) {
      again.push_back(at / kMss);
    }
  }
  return again;
}

// Makes one segment of a's stream arrive at b. Returns the SACK blocks of the answer, in segments.
std::vector<std::uint32_t> deliver(Pair& pair, const Data& stream, std::uint32_t number,
                                   bool fin = false) {
  TcpSegment segment = pair.a.next_segment();
  segment.sequence = segment.sequence + number * kMss;
  segment.payload = wire::ConstBytes(stream).subspan(std::size_t{number} * kMss, kMss);
  segment.fin = fin;
  pair.b.log.loses = [](const Sent&) { return true; };
  pair.b.inject(segment);
  pair.run();
  std::vector<std::uint32_t> edges;
  const Sent& answer = pair.b.log.sent.back();
  for (const auto& [start, end] : std::span(answer.sack).first(answer.sack_blocks)) {
    edges.push_back((start - pair.a.log.send_start) / kMss);
    edges.push_back((end - pair.a.log.send_start) / kMss);
  }
  return edges;
}

using Numbers = std::vector<std::uint32_t>;

BOOST_FIXTURE_TEST_CASE(newreno_mends_three_losses_of_one_window_without_a_timeout, Pair) {
  connect();
  a.log.loses = losing(a, {0, 3, 5});
  a.send(segments_of_data(10));
  run(kOneWay * 3);
  BOOST_CHECK(a.block().has(tcb::kTcpNewrenoFastRecovery));
  BOOST_TEST(a.block()[tcb::kSndSsthresh] == 5 * kMss);
  run(kOneWay * 7);
  BOOST_CHECK(b.log.received == segments_of_data(10));
  BOOST_TEST(repeated(a) == (Numbers{0, 3, 5}));
  BOOST_CHECK(!a.block().has(tcb::kTcpNewrenoFastRecovery));
  BOOST_TEST(a.block()[tcb::kSndCwnd] <= 5 * kMss);
}

BOOST_FIXTURE_TEST_CASE(reno_waits_for_a_timeout_where_tahoe_starts_over, Pair) {
  for (const std::uint32_t tahoe : {0, 1}) {
    connect({{tcb::kCctrlSel1, 0}, {tcb::kCctrlSel0, tahoe}});
    a.log.loses = losing(a, {0, 3});
    a.send(segments_of_data(10));
    run(kOneWay * 3);
    BOOST_TEST(a.block().has(tcb::kTcpNewrenoFastRecovery) == (tahoe == 0));
    BOOST_TEST((a.block()[tcb::kSndCwnd] == kMss) == (tahoe == 1));
    run(milliseconds(1));
    BOOST_TEST(b.log.received.size() == (tahoe == 1 ? 10 : 3) * kMss);
    run(milliseconds(10));
    BOOST_CHECK(b.log.received == segments_of_data(10));
  }
}

BOOST_FIXTURE_TEST_CASE(slow_start_doubles_ten_segments_each_round_trip, Pair) {
  connect();
  a.send(segments_of_data(100));
  run(kOneWay * 2);
  BOOST_TEST(a.sent_data().size() == 10U);
  run(kOneWay * 2);
  BOOST_TEST(a.sent_data().size() == 30U);
}

BOOST_AUTO_TEST_CASE(timeouts_follow_the_round_trip_and_double) {
  constexpr Picoseconds kRoundTrip = milliseconds(6);
  Pair pair({.delay = {kRoundTrip.count / 2}});
  End& a = pair.a;
  for (const std::uint32_t timestamps : {0, 1}) {
    pair.connect({{tcb::kRecvTstmp, timestamps}});
    for (int i = 0; i < 30; ++i) {
      a.send(Data(10));
      pair.run(milliseconds(7));
    }
    BOOST_TEST(a.sent_data().size() == 30U);
    const std::uint32_t smoothed = a.block()[tcb::kTSrtt];
    BOOST_TEST(std::abs(smoothed / 8 - kRoundTrip.count / kFabricTiming.tick.count) <= 1);

    a.log.sent.clear();
    a.log.loses = [&](const Sent&) { return a.log.sent.size() < 4; };
    a.send(Data(10));
    pair.run(milliseconds(100));
    BOOST_REQUIRE(a.log.sent.size() == 4);
    for (int i = 0; i < 3; ++i) {
      const Picoseconds waited = a.log.sent[i + 1].time - a.log.sent[i].time;
      const Picoseconds expected = (kRoundTrip + kFabricTiming.least_rto) * (1 << i);
      BOOST_TEST(std::abs((waited - expected).count) < expected.count / 100);
    }
    // The time since the first copy is no round trip.
    BOOST_TEST(a.block()[tcb::kTSrtt] <= smoothed + 2);
  }
}

BOOST_FIXTURE_TEST_CASE(four_ranges_wait_in_the_tcb_and_the_latest_is_sacked_first, Pair) {
  connect();
  const Data stream = segments_of_data(12);
  BOOST_TEST(deliver(*this, stream, 3) == (Numbers{3, 4}));
  BOOST_TEST(deliver(*this, stream, 1) == (Numbers{1, 2, 3, 4}));
  BOOST_TEST(deliver(*this, stream, 4) == (Numbers{3, 5, 1, 2}));
  BOOST_TEST(deliver(*this, stream, 6) == (Numbers{6, 7, 1, 2, 3, 5}));
  BOOST_TEST(deliver(*this, stream, 8) == (Numbers{8, 9, 1, 2, 3, 5}));
  BOOST_TEST(deliver(*this, stream, 10) == (Numbers{1, 2, 3, 5, 6, 7}));
  Numbers fields;
  for (const tcb::Field field :
       {tcb::kRxFrag0StartIdxRaw, tcb::kRxFrag0Len, tcb::kRxFrag1StartIdxOffset, tcb::kRxFrag1Len,
        tcb::kRxFrag2StartIdxOffsetRaw, tcb::kRxFrag2LenRaw, tcb::kRxFrag3StartIdxOffsetRaw,
        tcb::kRxFrag3LenRaw}) {
    fields.push_back(b.block()[field] / kMss);
  }
  BOOST_TEST(fields == (Numbers{1, 1, 2, 2, 5, 1, 7, 1}));
  for (const std::uint32_t number : {0, 2, 5, 7, 9}) {
    deliver(*this, stream, number);
  }
  BOOST_TEST(b.log.received.size() == 10 * kMss);
  BOOST_TEST(deliver(*this, stream, 11, true) == (Numbers{11, 12}));
  BOOST_CHECK(b.block().has(tcb::kPeerFinHeld) && !b.log.peer_closed);
  BOOST_TEST(deliver(*this, stream, 10).empty());
  BOOST_CHECK(b.log.received == stream && b.log.peer_closed);
}

// The card keeps no bytes while all are zero.
BOOST_FIXTURE_TEST_CASE(zeros_that_came_early_stay_zeros_behind_other_data, Pair) {
  connect();
  Data stream = segments_of_data(1);
  stream.resize(std::size_t{8} * kMss);
  for (const std::uint32_t number : {2, 3, 4, 5, 6, 7, 0, 1}) {
    deliver(*this, stream, number);
  }
  BOOST_CHECK(b.log.received == stream);
}

BOOST_FIXTURE_TEST_CASE(a_new_overlay_forgets_the_ranges_that_lay_there_and_their_fin, Pair) {
  connect();
  const Data stream = segments_of_data(6);
  deliver(*this, stream, 1);
  deliver(*this, stream, 3);
  deliver(*this, stream, 5, true);
  b.set(tcb::kUlpType, raw(tcb::Overlay::kDdp));
  BOOST_CHECK(!b.block().has(tcb::kRxDdpFlags) && !b.block().has(tcb::kRxDdpBuf0Len));
  BOOST_TEST(deliver(*this, stream, 5, true) == (Numbers{1, 2, 3, 4}));
  for (const std::uint32_t number : {0, 2, 4}) {
    deliver(*this, stream, number);
  }
  BOOST_CHECK(b.log.received.size() == std::size_t{5} * kMss && !b.log.peer_closed);
}

BOOST_FIXTURE_TEST_CASE(probes_outlast_a_stalled_reader_and_a_lost_window_update, Pair) {
  connect({{tcb::kMaxRt, 3}}, {{tcb::kRcvWnd, 8 * kMss}});
  b.log.reading = false;
  a.send(segments_of_data(20));
  run(milliseconds(5000));
  BOOST_CHECK(b.block().readable() == 8 * kMss && a.sent_data().size() == 8);
  BOOST_TEST(a.log.sent.size() > 8U + 10);
  BOOST_CHECK(a.log.sent.back().sequence == a.block().snd_una() - 1);

  b.log.loses = [](const Sent&) { return true; };
  b.read();
  run();
  b.log.loses = [](const Sent&) { return false; };
  b.log.reading = true;
  BOOST_TEST(a.block().send_window() == 0U);
  run(kFabricTiming.longest_rto + milliseconds(1));
  BOOST_CHECK(b.log.received == segments_of_data(20));
}

BOOST_FIXTURE_TEST_CASE(what_was_sent_beyond_a_shrunken_window_goes_again, Pair) {
  connect({{tcb::kMaxRt, 3}});
  b.set(tcb::kRcvWnd, 0);
  a.send(segments_of_data(2));
  run(milliseconds(5000));
  BOOST_CHECK(b.log.received.empty());
  a.log.loses = [&, before = a.log.sent.size()](const Sent&) {
    return a.log.sent.size() <= before + 2;
  };
  b.tcp.return_credits(b.tid, 65536, false);
  run(milliseconds(20));
  BOOST_CHECK(b.log.received == segments_of_data(2));
}

BOOST_FIXTURE_TEST_CASE(a_segment_with_an_old_timestamp_is_refused, Pair) {
  run(milliseconds(100));
  connect();
  const Data data = random_data(10);
  TcpSegment segment = a.next_segment();
  segment.payload = data;
  segment.timestamps = {b.block()[tcb::kTRtseqRecent] - 5000, 0};
  b.inject(segment);
  BOOST_CHECK(b.log.received.empty());
  segment.timestamps->value += 5000;
  b.inject(segment);
  BOOST_CHECK(b.log.received == data);
}

}  // namespace
}  // namespace verbena::offload::test
