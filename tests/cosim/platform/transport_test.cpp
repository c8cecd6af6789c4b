// The NIC's InfiniBand transport, between mock hosts on a real fabric.

#include "support/seeds.hpp"
#include "transport_bench.hpp"

namespace verbena::platform {
namespace {

using chip::SendWork;
using enum WorkOpcode;
using enum WorkStatus;
using Events = std::vector<AsyncEvent>;
using Statuses = std::vector<WorkStatus>;

constexpr MemoryKey kBadKey{8};

// Both ends send a random mix, each request to memory of its own, and count in one word.
void send_a_mix_under_faults(unsigned seed, const std::vector<std::string>& settings) {
  constexpr std::uint64_t kSlot = 8192;
  constexpr unsigned kRequests = 63;
  constexpr std::uint64_t kCounter = MockQueuePair::kBytes - 8;
  TransportBench bench(settings);
  std::mt19937 random(seed);
  bench.settings.mtu = seed % 2 == 0 ? Mtu::k256 : Mtu::k1024;
  bench.settings.timeout = 9;
  bench.settings.max_reads_in = bench.settings.max_reads_out = 1 + seed % 4;
  bench.settings.send_psn = bench.settings.receive_psn = 0xFF'FFFF - 17 * seed;
  const auto [a, b] = bench.connect();
  struct Side {
    MockQueuePair& from;
    MockQueuePair& to;
    std::uint64_t base;
    std::uint64_t count = to.word(kCounter);
    std::vector<SendWork> posted;
  };
  std::array sides{Side{a, b, 0}, Side{b, a, 64 * kSlot}};
  for (Side& side : sides) {
    for (unsigned i = 0; i < kRequests; ++i) {
      const auto opcode = std::array{kWrite, kWriteWithImmediate, kSendWithImmediate, kRead,
                                     kFetchAndAdd}[random() % 5];
      const std::uint64_t slot = side.base + i * kSlot;
      SendWork work =
          opcode == kFetchAndAdd
              ? bench.work(opcode, 8, slot, kCounter)
              : bench.work(opcode, static_cast<std::uint32_t>(random() % kSlot), slot, slot);
      work.compare_or_add = 1;
      work.immediate = i;
      work.fence = random() % 8 == 0;
      side.from.post(side.posted.emplace_back(work));
    }
  }
  const auto set_bit_error_rate = [&bench](double rate) {
    bench.platform.set_noise(bench.host(2), {.bit_error_rate = rate});
    bench.platform.set_noise(bench.host(3), {.bit_error_rate = rate});
  };
  set_bit_error_rate(1e-5);
  // Receives come late, so that there are RNR NAKs.
  for (unsigned i = 0; i < kRequests; ++i) {
    bench.run(microseconds(random() % 40));
    for (const Side& side : sides) {
      if (side.posted[i].opcode == kWriteWithImmediate ||
          side.posted[i].opcode == kSendWithImmediate) {
        side.to.post_receive(side.base + i * kSlot, kSlot);
      }
    }
    if (i == seed) {
      // A lost SMP would keep the link down for 100 ms, which is longer than the QPs retry.
      set_bit_error_rate(0);
      bench.platform.unplug(bench.hub(3));
      bench.run(microseconds(300));
      bench.platform.plug(bench.hub(3), bench.host(3));
      bench.run(microseconds(900));
      BOOST_REQUIRE((bench.platform.port(bench.host(3)).state() == PortState::kActive));
      set_bit_error_rate(1e-5);
    }
  }
  bench.run(milliseconds(1000));

  for (Side& side : sides) {
    BOOST_REQUIRE(side.from.statuses() == Statuses(kRequests, kSuccess));
    std::size_t receives = 0;
    for (unsigned i = 0; const SendWork& work : side.posted) {
      const std::uint64_t slot = work.segments[0].address;
      BOOST_TEST(side.from.sent[i].id == i);
      BOOST_TEST((work.opcode == kFetchAndAdd
                      ? side.from.word(slot) == side.count++
                      : bench.same(side.from, slot, side.to, slot, work.length)));
      if (work.opcode == kWriteWithImmediate || work.opcode == kSendWithImmediate) {
        const chip::Reception& reception = side.to.received.at(receives++);
        BOOST_TEST((reception.immediate == i && reception.bytes == work.length));
      }
      ++i;
    }
    BOOST_TEST(side.to.received.size() == receives);
    BOOST_TEST(side.to.word(kCounter) == side.count);
  }
  BOOST_TEST(bench.platform.counter(bench.host(3), PortCounter::kRcvErrors) > 0U);
  bench.check_totals();
}

void rc_survives_faults(unsigned seed) {
  send_a_mix_under_faults(seed, {"run.seed=" + std::to_string(seed)});
}

void selective_recovery_survives_faults(unsigned seed) {
  send_a_mix_under_faults(seed, {"run.seed=" + std::to_string(seed), "nic.out_of_order=true"});
}

void rc_survives_faults_and_reordering(unsigned seed) {
  send_a_mix_under_faults(seed, TransportBench::reordering(seed));
}

double gbps(std::uint64_t bytes, Picoseconds time) {
  return static_cast<double>(bytes) * 8 / time.in_nanoseconds();
}

}  // namespace

VERBENA_SEEDED_CASES(rc_survives_faults, 12)
VERBENA_SEEDED_CASES(selective_recovery_survives_faults, 12)
VERBENA_SEEDED_CASES(rc_survives_faults_and_reordering, 12)

BOOST_FIXTURE_TEST_CASE(messages_of_every_size_arrive_remotely_and_by_loopback, TransportBench) {
  for (const auto& [type, to] : {std::pair{QpType::kRc, 3}, {QpType::kUc, 3}, {QpType::kRc, 2}}) {
    for (const std::uint32_t length : {0, 1, 4096, 4097, 150'001}) {
      const auto [a, b] = connect(type, 2, static_cast<std::uint8_t>(to));
      b.post_receive(200'000, length);
      b.post_receive(0, 0);
      a.post(work(kSend, length, 3));
      a.post(work(kWriteWithImmediate, length, 5, 400'000));
      a.post(work(type == QpType::kRc ? kRead : kWrite, length, 600'000, 800'000));
      run();
      BOOST_TEST((a.statuses() == Statuses(3, kSuccess)));
      BOOST_TEST((same(a, 3, b, 200'000, length) && same(a, 5, b, 400'000, length) &&
                  same(a, 600'000, b, 800'000, length)));
      BOOST_TEST(a.bytes_written + b.bytes_written == 3 * length);
      BOOST_REQUIRE(b.received.size() == 2U);
      BOOST_TEST((b.received[0].bytes == length && !b.received[0].immediate));
      BOOST_TEST((b.received[1].by_write && b.received[1].immediate == 0xCAFEU));
    }
  }
  check_totals();
}

BOOST_FIXTURE_TEST_CASE(a_swap_happens_only_if_the_word_matches, TransportBench) {
  const auto [a, b] = connect();
  const std::uint64_t original = b.word(64);
  for (const std::uint64_t local : {0, 8}) {
    SendWork swap = work(kCompareAndSwap, 8, local, 64);
    swap.compare_or_add = original;
    swap.swap = 100 + local;
    a.post(swap);
  }
  run();
  BOOST_TEST((a.word(0) == original && a.word(8) == 100 && b.word(64) == 100));
}

BOOST_FIXTURE_TEST_CASE(a_fence_waits_for_the_read_before_it, TransportBench) {
  for (const bool fence : {false, true}) {
    const auto [a, b] = connect();
    SendWork write = work(kWrite, 100, 0, 1000);
    write.fence = fence;
    a.post(work(kRead, 100));
    a.post(write);
    run();
    BOOST_TEST(same(b, 0, b, 1000, 100) == fence);
  }
}

BOOST_FIXTURE_TEST_CASE(a_failed_request_has_its_status_and_flushes_the_rest, TransportBench) {
  const auto expect = [this](const SendWork& bad, WorkStatus status, const Events& events) {
    const auto [a, b] = connect();
    a.post(work(kRead, 20'000));
    a.post(bad);
    a.post(work(kWrite, 100));
    a.post_receive(0, 1);
    run();
    a.post(work(kSend, 1));
    run();
    BOOST_TEST((a.statuses() == Statuses{kSuccess, status, kFlushed, kFlushed}), +raw(status));
    BOOST_TEST((a.state() == QpState::kError && a.received.at(0).status == kFlushed));
    BOOST_TEST((b.events == events && (b.state() == QpState::kError) == !events.empty()));
    return b.bytes_written;
  };
  const Events denied{AsyncEvent::kQpAccessError};
  const Events invalid{AsyncEvent::kQpInvalidRequest};
  for (const WorkOpcode opcode : {kWrite, kRead, kFetchAndAdd}) {
    SendWork bad = work(opcode, 8);
    bad.remote_key = kBadKey;
    BOOST_TEST(expect(bad, kRemoteAccess, denied) == 0U);
    bad = work(opcode, 8);
    bad.segments[0].key = kBadKey;
    expect(bad, kLocalProtection, {});
  }
  BOOST_TEST(expect(work(kWrite, 9000, 0, Qp::kBytes - 8999), kRemoteAccess, denied) == 0U);
  expect(work(kFetchAndAdd, 8, 0, 4), kRemoteInvalidRequest, invalid);
  expect(work(kFetchAndAdd, 4), kLocalLength, {});
  expect({.defect = kLocalQpOperation}, kLocalQpOperation, {});
  settings.rnr_retries = 2;
  expect(work(kSend, 1), kRnrRetriesExceeded, {});
  settings.max_reads_in = 1;
  expect(work(kRead, 1), kRemoteInvalidRequest, invalid);
  settings.access = raw(Access::kRemoteRead);
  expect(work(kWrite, 1), kRemoteInvalidRequest, invalid);
}

BOOST_FIXTURE_TEST_CASE(a_bad_receive_fails_both_ends, TransportBench) {
  for (const bool too_short : {true, false}) {
    const auto [a, b] = connect();
    b.shared = too_short;
    b.post_receive(0, too_short ? 4999 : 5000, too_short ? Qp::kKey : kBadKey);
    b.post_receive(0, 5000);
    a.post(work(kSend, 5000));
    run();
    BOOST_TEST((a.sent.at(0).status == (too_short ? kRemoteInvalidRequest : kRemoteOperation)));
    BOOST_TEST((b.received.at(0).status == (too_short ? kLocalLength : kLocalProtection)));
    BOOST_TEST(b.receive_queue.size() == (b.shared ? 1U : 0U));
    BOOST_TEST((b.events == (b.shared ? Events{AsyncEvent::kLastWorkReached} : Events{})));
  }
}

BOOST_FIXTURE_TEST_CASE(retries_end_on_time, TransportBench) {
  const auto expect = [this](Qp& qp, WorkStatus status, double micros) {
    const Picoseconds start = platform.calendar().now();
    qp.post(work(kSend, 1));
    run(milliseconds(5));
    BOOST_TEST((qp.statuses() == Statuses{status}));
    BOOST_CHECK_CLOSE_FRACTION((qp.sent.at(0).at - start).in_nanoseconds(), micros * 1e3, 0.01);
  };
  settings.retries = settings.rnr_retries = 2;
  settings.min_rnr_timer = 12;
  expect(connect().a, kRnrRetriesExceeded, 2 * 640);
  const auto [orphan, gone] = connect();
  gone.nic.destroy(gone.number);
  expect(orphan, kRetriesExceeded, 3 * 65.536);
  const auto [a, b] = connect();
  platform.unplug(host(2));
  expect(a, kRetriesExceeded, 3 * 65.536);
  check_totals();
}

BOOST_FIXTURE_TEST_CASE(a_destroyed_qp_leaves_its_host_and_its_successor_alone, TransportBench) {
  const auto [a, b] = connect();
  a.post(work(kWrite, 500'000));
  a.post(work(kWrite, 500'000));
  run(microseconds(5));
  a.nic.destroy(a.number);
  const auto [c, d] = connect();
  c.post(work(kWrite, 100'000, 7));
  run(milliseconds(2));
  BOOST_TEST((a.sent.empty() && a.send_queue.size() == 1));
  BOOST_TEST((c.statuses() == Statuses{kSuccess} && same(c, 7, d, 0, 100'000)));
}

BOOST_FIXTURE_TEST_CASE(states_raise_their_events, TransportBench) {
  Qp& a = create(2, QpType::kRc);
  Qp& b = create(3, QpType::kRc);
  bring_to(a, QpState::kRts, b);
  bring_to(b, QpState::kRtr, a);
  a.post(work(kWrite, 500'000));
  a.post(work(kWrite, 1));
  run(microseconds(5));
  a.move_to(QpState::kSqd);
  run(microseconds(5));
  BOOST_TEST(a.events.empty());
  run();
  BOOST_TEST((a.events == Events{AsyncEvent::kSendQueueDrained} && a.sent.size() == 1));
  a.move_to(QpState::kRts);
  run();
  BOOST_TEST(a.sent.size() == 2U);
  b.post_receive(0, 1);
  platform.reset(b.port.node);
  run();
  BOOST_TEST((b.events == Events{AsyncEvent::kCommunicationEstablished, AsyncEvent::kQpFatal}));
  BOOST_TEST((b.state() == QpState::kError && b.received.at(0).status == kFlushed));
}

BOOST_FIXTURE_TEST_CASE(uc_loses_whole_messages, TransportBench) {
  const auto [a, b] = connect(QpType::kUc);
  platform.set_noise(host(3), {.bit_error_rate = 1e-5});
  for (std::uint32_t i = 0; i < 50; ++i) {
    SendWork send = work(kSendWithImmediate, 10'000, i);
    send.immediate = i;
    a.post(send);
    b.post_receive(i * 10'000ULL, 10'000);
  }
  run(milliseconds(1));
  BOOST_TEST((a.sent.size() == 50 && b.received.size() > 5 && b.received.size() < 45));
  for (std::size_t i = 0; i < b.received.size(); ++i) {
    BOOST_TEST(same(a, b.received[i].immediate.value_or(99), b, i * 10'000, 10'000));
  }
}

BOOST_FIXTURE_TEST_CASE(datagrams_need_the_keys_and_must_fit, TransportBench) {
  const auto [a, b] = connect(QpType::kUd);
  settings.pkey_index = 1;
  const auto [unused, outsider] = connect(QpType::kUd);
  outsider.post_receive(0, 5000);
  b.post_receive(0, 5000);
  b.post_receive(0, 5000);
  a.post_receive(0, 5000);
  SendWork wrong_key = datagram(b, 1);
  ++wrong_key.remote_qkey;
  for (const SendWork& send :
       {wrong_key, datagram(outsider, 1), datagram(b, 4096), datagram(b, 4097), datagram(b, 1)}) {
    a.post(send);
  }
  run();
  b.post(datagram(a, 0));
  run();
  BOOST_TEST((a.statuses() == Statuses{kSuccess, kSuccess, kSuccess, kLocalLength, kFlushed}));
  BOOST_TEST((a.state() == QpState::kSqe && a.received.at(0).bytes == 40));
  BOOST_REQUIRE((outsider.received.empty() && b.received.size() == 1));
  const chip::Reception& got = b.received[0];
  BOOST_TEST((got.bytes == 4136 && got.source_qp == a.number && got.source == a.lid()));
  BOOST_TEST(!got.has_grh);
  BOOST_TEST(b.bytes_written == 4096U);
}

BOOST_FIXTURE_TEST_CASE(multicast_reaches_attached_qps_here_and_there, TransportBench) {
  const Gid mgid{0xFF12'0000'0000'0000, Guid{5}};
  const auto [a, b] = connect(QpType::kUd);
  const auto [detached, c] = connect(QpType::kUd);
  for (Qp& qp : qps) {
    qp.nic.attach(qp.number, group, mgid);
    qp.post_receive(1000, 140);
  }
  BOOST_TEST(detached.nic.detach(detached.number, group, mgid));
  BOOST_TEST(!detached.nic.detach(detached.number, group, mgid));
  SendWork send = datagram(b, 100);
  send.to = {.dgid = mgid, .dlid = group, .global = true};
  send.remote_qp = kMulticastQp;
  a.post(send);
  run();
  BOOST_TEST(detached.received.empty());
  for (const Qp* qp : {&a, &b, &c}) {
    const wire::ConstBytes grh(&qp->memory[1000], 40);
    BOOST_TEST((qp->received.at(0).has_grh && same(a, 0, *qp, 1040, 100)));
    BOOST_TEST((wire::grh::kDestinationGuid.get(grh) == mgid.guid &&
                wire::grh::kSourceGuid.get(grh) == scenario.topology[a.port].guid));
  }
  check_totals();
}

BOOST_FIXTURE_TEST_CASE(qps_fill_the_link_and_share_it, TransportBench) {
  for (const WorkOpcode opcode : {kWrite, kRead}) {
    const Picoseconds start = platform.calendar().now();
    const std::array pairs{connect(), connect()};
    for (unsigned i = 0; i < 400; ++i) {
      pairs[i % 2].a.post(work(opcode, 65'536));
    }
    run(milliseconds(3));
    for (const Pair& pair : pairs) {
      BOOST_CHECK_CLOSE_FRACTION(gbps(400ULL * 65'536, pair.a.sent.at(199).at - start), 99.3,
                                 0.002);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(an_ack_waits_for_one_packet_at_most, TransportBench) {
  const auto [a, b] = connect();
  const auto round_trip = [this, &qp = a] {
    const Picoseconds start = platform.calendar().now();
    qp.post(work(kWrite, 1));
    run(nanoseconds(5077));
    return (qp.sent.at(qp.posted - 1).at - start).in_nanoseconds();
  };
  const double idle = round_trip();
  for (unsigned i = 0; i < 8; ++i) {
    connect(QpType::kUc, 3, 4).a.post(work(kWrite, Qp::kBytes));
  }
  for (unsigned i = 0; i < 20; ++i) {
    BOOST_TEST(round_trip() <= idle + 335);
  }
}

BOOST_AUTO_TEST_CASE(a_send_waits_for_its_fetch_and_for_its_placement) {
  TransportBench bench({"nic.bus_latency=20us"});
  const auto [a, b] = bench.connect();
  const Picoseconds start = bench.platform.calendar().now();
  b.post_receive(0, 1);
  a.post(bench.work(kSend, 1));
  bench.run();
  BOOST_CHECK_CLOSE_FRACTION((b.received_at - start).in_nanoseconds(), 40'000 + 20'000, 0.01);
}

BOOST_AUTO_TEST_CASE(the_bus_caps_the_rate) {
  TransportBench bench({"nic.bus_rate=40Gb/s"});
  const auto [a, b] = bench.connect();
  const Picoseconds start = bench.platform.calendar().now();
  a.post(bench.work(kWrite, 1'000'000));
  a.post(bench.work(kWrite, 1'000'000));
  bench.run(milliseconds(1));
  BOOST_CHECK_CLOSE_FRACTION(gbps(2'000'000, a.sent.at(1).at - start), 40, 0.01);
}

}  // namespace verbena::platform
