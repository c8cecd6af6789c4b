#include "support/seeds.hpp"
#include "tcp_pair.hpp"

namespace verbena::offload::test {
namespace {

Settings random_options(std::mt19937_64& random) {
  Settings settings{{tcb::kRcvWnd, 1000U << random() % 9},
                    {tcb::kTMaxseg, 2 + random() % 8},
                    {tcb::kUlpType, random() % 2 * raw(tcb::Overlay::kDdp)}};
  for (const tcb::Field flag : {tcb::kRecvScale, tcb::kRecvTstmp, tcb::kRecvSack}) {
    settings.emplace_back(flag, random() % 4 != 0);
  }
  return settings;
}

// A host that writes, stalls and changes flags as it pleases, and closes at the end.
struct Writer {
  void act(std::mt19937_64& random) {
    constexpr std::array kFlags{tcb::kNagle,        tcb::kDack,           tcb::kDackMss,
                                tcb::kKeepalive,    tcb::kTxPaceAuto,     tcb::kTxPaceFixed,
                                tcb::kCctrlSel0,    tcb::kCctrlSel1,      tcb::kRcvCoalesceEnable,
                                tcb::kSswsDisabled, tcb::kRcvCoalescePush};
    end.set(kFlags[random() % kFlags.size()], random() % 2);
    if (random() % 8 == 0) {
      end.log.reading = !end.log.reading;
      end.read();
    }
    const std::size_t size = std::min(data.size() - written, std::size_t{1} << random() % 16);
    if (size == 0) {
      return end.tcp.close(end.tid);
    }
    BOOST_REQUIRE(end.tcp.send(end.tid, wire::ConstBytes(data).subspan(written, size),
                               static_cast<Boundary>(random() % 3)));
    written += size;
  }
  bool is_done() const { return end.log.close_acknowledged && end.log.peer_closed; }

  End& end;
  Data data;
  std::size_t written = 0;
};

// Both streams cross 2^32.
void streams_survive_a_bad_network(std::uint64_t seed) {
  constexpr std::uint32_t kBytes = 300'000;
  std::mt19937_64 random(seed);
  const auto share = [&] { return static_cast<double>(random() % 12) / 100; };
  Pair pair({share(), share(), share(), microseconds(1 << random() % 10)}, seed);
  for (int round = 0; round < 8; ++round) {
    Settings of_a = random_options(random);
    of_a.emplace_back(tcb::kTxMax, -static_cast<std::uint32_t>(random() % kBytes));
    pair.b.passive_iss = -static_cast<std::uint32_t>(random() % kBytes);
    pair.connect(of_a, random_options(random));
    Writer a{pair.a, random_data(kBytes, random())};
    Writer b{pair.b, random_data(kBytes, random())};
    while (!a.is_done() || !b.is_done()) {
      a.act(random);
      b.act(random);
      pair.run(microseconds(1 << random() % 13));
      BOOST_REQUIRE(pair.a.log.failure == OffloadStatus::kNone &&
                    pair.b.log.failure == OffloadStatus::kNone);
      BOOST_REQUIRE(pair.calendar.now() < milliseconds(600'000));
    }
    pair.a.read();
    pair.b.read();
    BOOST_CHECK(pair.b.log.received == a.data && pair.a.log.received == b.data);
    BOOST_CHECK(pair.a.log.acknowledged == kBytes && pair.b.log.acknowledged == kBytes);
  }
}
VERBENA_SEEDED_CASES(streams_survive_a_bad_network, 12)

// Whatever SET_TCB_FIELD or a peer does to one connection, the next works and all can be released.
void nonsense_harms_only_its_connection(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto number = [&] { return static_cast<std::uint32_t>(random() >> (48 + random() % 16)); };
  Pair pair;
  const Data data = random_data(20'000);
  for (int round = 0; round < 200; ++round) {
    pair.connect();
    for (int step = 0; step < 12; ++step) {
      const bool from_a = random() % 2 == 0;
      End& end = from_a ? pair.a : pair.b;
      end.tcp.send(end.tid, data, static_cast<Boundary>(random() % 3));
      TcpSegment segment = end.next_segment();
      segment.sequence = segment.sequence + number() - number();
      segment.ack = *segment.ack + number() - number();
      segment.window = number();
      segment.syn = random() % 8 == 0;
      segment.fin = random() % 8 == 0;
      segment.payload = wire::ConstBytes(data).first(random() % kMss);
      (from_a ? pair.b : pair.a).inject(segment);
      end.set(tcb::kNamedFields[random() % tcb::kNamedFields.size()].field, number());
      pair.run(microseconds(1 << random() % 12));
    }
    for (End* end : {&pair.a, &pair.b}) {
      for (const Tid tid : end->tcp.in_use()) {
        end->tcp.abort(tid, false);
        end->tcp.release(tid);
      }
      BOOST_REQUIRE(end->tcp.in_use().empty());
    }
    pair.run(milliseconds(1));
  }
  pair.connect();
  pair.a.send(data);
  pair.run(milliseconds(1));
  BOOST_CHECK(pair.b.log.received == data);
}
VERBENA_SEEDED_CASES(nonsense_harms_only_its_connection, 4)

BOOST_FIXTURE_TEST_CASE(connections_share_the_uplink_evenly_and_fill_it, Pair) {
  constexpr std::uint32_t kBytes = 1'000'000;
  std::vector<Tid> tids;
  for (int i = 0; i < 4; ++i) {
    connect({}, {{tcb::kRcvWnd, 2 * kBytes}, {tcb::kRcvScale, 7}});
    tids.push_back(a.tid);
  }
  for (const Tid tid : tids) {
    a.tcp.send(tid, Data(kBytes), Boundary::kPush);
  }
  run(milliseconds(2));
  // 2 ms of 10 Gb/s, in frames that take 1,538 bytes each.
  const double share = 2'500'000.0 / 1538 * kMss / 4;
  for (const Tid tid : tids) {
    BOOST_TEST(kBytes - a.tcp.read(tid)[tcb::kSndMaxRaw] + 0.0 == share,
               boost::test_tools::tolerance(0.02));
  }
}

}  // namespace
}  // namespace verbena::offload::test
