#include "tcp_pair.hpp"

namespace verbena::offload::test {
namespace {

using enum tcb::State;

bool always(const Sent& /*sent*/) {
  return true;
}

// A packet of `segment` in which one 16-bit word of the TCP header is another, with a good
// checksum.
Data with_word(const TcpSegment& segment, unsigned offset, std::uint32_t value) {
  Data packet;
  build_segment(segment, packet);
  const wire::Bytes header = wire::Bytes(packet).subspan(wire::ipv4::kBytes);
  const wire::Field<> word{offset * 8, 16};
  const std::uint32_t sum = wire::tcp::kChecksum.get(header) + word.get(header) + 0xFFFF - value;
  wire::tcp::kChecksum.set(header, sum % 0xFFFF);
  word.set(header, value);
  return packet;
}

BOOST_FIXTURE_TEST_CASE(two_kinds_of_close_pass_through_all_eleven_states, Pair) {
  connect();
  a.tcp.close(a.tid);
  BOOST_CHECK(a.state() == kFinWait1);
  run();
  BOOST_CHECK(a.state() == kFinWait2 && b.state() == kCloseWait);
  BOOST_CHECK(!a.tcp.send(a.tid, Data(1), Boundary::kPush));
  b.send(random_data(5000));
  b.tcp.close(b.tid);
  BOOST_CHECK(b.state() == kLastAck);
  run();
  BOOST_CHECK(a.state() == kTimeWait && b.state() == kClosed);
  BOOST_CHECK(a.log.received == random_data(5000) && b.log.acknowledged == 5000);
  BOOST_CHECK(a.log.peer_closed && a.log.close_acknowledged && b.log.close_acknowledged);

  connect();
  a.tcp.close(a.tid);
  b.tcp.close(b.tid);
  run(kOneWay + microseconds(5));
  BOOST_CHECK(a.state() == kClosing && b.state() == kClosing);
  run();
  BOOST_CHECK(a.state() == kTimeWait && b.state() == kTimeWait);
  a.states_seen.merge(b.states_seen);
  BOOST_TEST(a.states_seen.size() == 11U);
}

BOOST_FIXTURE_TEST_CASE(both_ends_may_connect_at_once, Pair) {
  a.follow(a.claim({a.address, b.address, TcpPort{1}, TcpPort{2}}, {}));
  b.follow(b.claim({b.address, a.address, TcpPort{2}, TcpPort{1}}, {}));
  a.tcp.connect(a.tid);
  b.tcp.connect(b.tid);
  run(kOneWay + microseconds(5));
  BOOST_CHECK(a.state() == kSynReceived && b.state() == kSynReceived);
  run();
  a.send(random_data(100));
  run();
  BOOST_CHECK(b.log.received == random_data(100));
}

BOOST_FIXTURE_TEST_CASE(time_wait_answers_a_repeated_fin_and_keeps_its_tuple, Pair) {
  connect();
  const FourTuple tuple = a.block().tuple();
  a.tcp.close(a.tid);
  run();
  a.log.loses = always;
  b.tcp.close(b.tid);
  run();
  a.tcp.release(a.tid);
  a.log = {};
  run(milliseconds(10));
  BOOST_CHECK(b.log.close_acknowledged && b.log.failure == OffloadStatus::kNone);
  BOOST_CHECK(a.tcp.claim(tuple).status == OffloadStatus::kExists);
  run(kFabricTiming.time_wait);
  BOOST_CHECK(a.tcp.claim(tuple).status == OffloadStatus::kNone);
}

BOOST_FIXTURE_TEST_CASE(options_hold_only_if_both_ends_offer_them, Pair) {
  for (const tcb::Field option : {tcb::kRecvScale, tcb::kRecvTstmp, tcb::kRecvSack}) {
    connect({{option, 0}}, {});
    BOOST_CHECK(!a.block().has(option) && !b.block().has(option));
    connect({}, {{option, 0}});
    BOOST_CHECK(!a.block().has(option) && !b.block().has(option));
    connect();
    BOOST_CHECK(a.block().has(option) && b.block().has(option));
  }
  BOOST_TEST(b.block().send_window() == 256U * 1024);
  connect({}, {{tcb::kTMaxseg, wire::tcp::mtu_index(576)}, {tcb::kRecvTstmp, 0}});
  a.send(Data(1000));
  run();
  BOOST_TEST(a.sent_data().at(0).bytes == 536U);
}

BOOST_FIXTURE_TEST_CASE(a_closed_port_and_a_denying_listener_refuse, Pair) {
  a.follow(a.claim({a.address, b.address, TcpPort{1}, TcpPort{2}}, {}));
  a.tcp.connect(a.tid);
  run();
  BOOST_CHECK(a.log.failure == OffloadStatus::kReset);
  start_connecting({}, {{tcb::kNonOffload, 1}});
  run();
  BOOST_CHECK(a.log.failure == OffloadStatus::kReset);
}

BOOST_FIXTURE_TEST_CASE(a_silent_peer_ends_each_wait_with_its_own_status, Pair) {
  start_connecting({{tcb::kMaxRt, 3}});
  a.log.loses = always;
  run(milliseconds(1000));
  BOOST_CHECK(a.log.failure == OffloadStatus::kConnectTimeout && a.log.sent.size() == 4);

  connect({{tcb::kMaxRt, 3}});
  b.log.loses = always;
  a.send(Data(10));
  run(milliseconds(1000));
  BOOST_CHECK(a.log.failure == OffloadStatus::kTransmitTimeout && a.sent_data().size() == 4);

  connect({{tcb::kMaxRt, 3}}, {{tcb::kRcvWnd, 0}});
  b.log.loses = always;
  a.send(Data(10));
  run(milliseconds(1000));
  BOOST_CHECK(a.log.failure == OffloadStatus::kPersistTimeout && a.sent_data().empty());
}

BOOST_FIXTURE_TEST_CASE(only_a_reset_with_the_very_next_number_ends_a_connection, Pair) {
  connect();
  TcpSegment forged = a.next_segment();
  forged.sequence = forged.sequence + 1;
  forged.reset = true;
  b.inject(forged);
  forged.reset = false;
  forged.syn = true;
  b.inject(forged);
  run();
  BOOST_CHECK(b.state() == kEstablished && b.log.sent.size() == 2 && !b.log.sent[0].reset);

  // The reset is ahead of the lost data, so it takes the challenge and its answer.
  b.log.reading = false;
  a.log.loses = losing(a, {1});
  a.send(Data(std::size_t{2} * kMss));
  a.tcp.abort(a.tid, true);
  run();
  BOOST_CHECK(b.log.failure == OffloadStatus::kReset);
  BOOST_CHECK(b.block().readable() == kMss && b.block().next_to_read() == a.log.send_start);
}

BOOST_FIXTURE_TEST_CASE(a_malformed_segment_ends_only_its_connection, Pair) {
  connect();
  const Tid old_a = a.tid;
  const Tid old_b = b.tid;
  // Headers of 4 and 15 words; timestamps of 0, 1, 9 and 200 bytes; an MSS of 10.
  for (const auto& [offset, word] : {std::pair{12, 0x4010},
                                     {12, 0xF010},
                                     {22, 0x0800},
                                     {22, 0x0801},
                                     {22, 0x0809},
                                     {22, 0x08C8},
                                     {22, 0x020A}}) {
    connect();
    TcpSegment segment = a.next_segment();
    segment.timestamps = {b.block()[tcb::kTRtseqRecent], 0};
    Data packet = with_word(segment, offset, word);

    // With a bad checksum it could be anyone's.
    packet.back() ^= 1;
    b.tcp.receive({}, packet);
    BOOST_CHECK(b.state() == kEstablished);
    packet.back() ^= 1;
    b.tcp.receive({}, packet);
    run();
    BOOST_CHECK(b.log.failure == OffloadStatus::kGeneralError);
    BOOST_CHECK(a.log.failure == OffloadStatus::kReset);
  }
  a.follow(old_a);
  b.follow(old_b);
  a.send(random_data(100));
  run();
  BOOST_CHECK(b.log.received == random_data(100));
}

BOOST_FIXTURE_TEST_CASE(a_truncated_packet_is_passed_over, Pair) {
  connect();
  const Data data = random_data(50);
  TcpSegment segment = a.next_segment();
  segment.payload = data;
  Data packet;
  build_segment(segment, packet);
  for (std::size_t size = 0; size <= packet.size(); ++size) {
    BOOST_CHECK(b.log.received.empty());
    b.tcp.receive({}, Data(packet.begin(), packet.begin() + static_cast<std::ptrdiff_t>(size)));
  }
  BOOST_CHECK(b.log.received == data);
}

BOOST_FIXTURE_TEST_CASE(ends_that_disagree_do_not_trade_acks_for_ever, Pair) {
  connect();
  b.set(tcb::kRcvNxt, b.block()[tcb::kRcvNxt] + 100);
  b.tcp.return_credits(b.tid, 0, true);
  run(milliseconds(100));
  BOOST_TEST(a.log.sent.size() == 1U);
  BOOST_TEST(b.log.sent.size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_full_tcb_memory_refuses_new_connections_and_keeps_the_old, Pair) {
  connect();
  const Tid old_a = a.tid;
  const Tid old_b = b.tid;
  const TcpPort listening{port};
  std::size_t claimed = b.tcp.in_use().size();
  TcpEngine::Claim last;
  for (std::uint32_t peer = 0x0B00'0000; last.status == OffloadStatus::kNone; ++peer, ++claimed) {
    last = b.tcp.claim({b.address, Ipv4Address{peer}, TcpPort{1}, TcpPort{1}});
  }
  BOOST_CHECK(last.status == OffloadStatus::kTcamFull && claimed - 1 == 65536);

  const auto connect_from = [&](TcpPort from) {
    a.follow(a.claim({a.address, b.address, from, listening}, {}));
    a.tcp.connect(a.tid);
    run();
    return a.state();
  };
  BOOST_CHECK(connect_from(TcpPort{1}) == kClosed && a.log.failure == OffloadStatus::kReset);
  b.tcp.release(Tid{500});
  BOOST_CHECK(connect_from(TcpPort{2}) == kEstablished && b.tid == Tid{500});
  a.follow(old_a);
  b.follow(old_b);
  a.send(random_data(100));
  run();
  BOOST_CHECK(b.log.received == random_data(100));
}

}  // namespace
}  // namespace verbena::offload::test
