// RC between NICs that place data out of order: what a program sees, and what is sent twice.

#include "support/seeds.hpp"
#include "transport_bench.hpp"

namespace verbena::platform {
namespace {

const chip::Tally& tally_of(TransportBench& bench, std::uint8_t host) {
  return bench.platform.chip(bench.host(host).node).tally();
}

// The writes overlap, so the memory shows in which order they took effect.
void reordered_writes_act_in_the_order_of_their_posting(unsigned seed) {
  constexpr unsigned kWrites = 40;
  constexpr std::uint32_t kRange = 40'000;
  TransportBench bench(TransportBench::reordering(seed));
  bench.settings.mtu = Mtu::k1024;
  bench.settings.timeout = 10;
  const auto [a, b] = bench.connect();
  std::mt19937 random(seed);
  std::vector<std::uint8_t> expected = b.memory;
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
  for (unsigned i = 0; i < kWrites; ++i) {
    const auto length = static_cast<std::uint32_t>(1 + random() % kRange);
    const std::uint64_t from = random() % kRange;
    const std::uint64_t to = random() % kRange;
    chip::SendWork write = bench.work(WorkOpcode::kWriteWithImmediate, length, from, to);
    write.immediate = i;
    b.post_receive(0, 0);
    a.post(write);
    std::copy_n(&a.memory[from], length, &expected[to]);
    packets += (length + 1023) / 1024;
    bytes += length;
  }
  bench.run(milliseconds(1));

  BOOST_TEST((b.memory == expected));
  BOOST_REQUIRE((a.sent.size() == kWrites && b.received.size() == kWrites));
  for (unsigned i = 0; i < kWrites; ++i) {
    BOOST_TEST((a.sent[i].id == i && a.sent[i].status == WorkStatus::kSuccess));
    BOOST_TEST((b.received[i].immediate == i));
  }
  BOOST_TEST(tally_of(bench, 3).reordered > packets / 10);
  BOOST_TEST(tally_of(bench, 2).sent == packets);
  BOOST_TEST(b.bytes_written == bytes);
}

// Moves 2,000 packets to a noisy port, and counts those sent twice though they had not been lost.
std::uint64_t packets_sent_in_vain(WorkOpcode opcode, bool out_of_order) {
  constexpr unsigned kMessages = 8;
  constexpr std::uint32_t kPackets = 250;
  TransportBench bench({out_of_order ? "nic.out_of_order=true" : "nic.out_of_order=false",
                        "fabric.cable_length=100m"});
  bench.settings.timeout = 8;
  const auto [a, b] = bench.connect();
  const std::uint8_t source = opcode == WorkOpcode::kRead ? 3 : 2;
  const PortRef sink = bench.host(5 - source);
  bench.platform.set_noise(sink, {.bit_error_rate = 3e-7});
  for (unsigned i = 0; i < kMessages; ++i) {
    a.post(bench.work(opcode, kPackets * 4096));
  }
  bench.run(milliseconds(50));
  BOOST_TEST((a.statuses() == std::vector(kMessages, WorkStatus::kSuccess)));
  BOOST_TEST(bench.same(a, 0, b, 0, std::size_t{kPackets} * 4096));
  const std::uint64_t lost = bench.platform.counter(sink, PortCounter::kRcvErrors);
  BOOST_TEST(lost > 10U);
  return tally_of(bench, source).sent - std::uint64_t{kMessages} * kPackets - lost;
}

}  // namespace

VERBENA_SEEDED_CASES(reordered_writes_act_in_the_order_of_their_posting, 4)

BOOST_AUTO_TEST_CASE(reordered_read_responses_are_sent_once) {
  constexpr std::uint32_t kBytes = 25 * 4096;
  TransportBench bench(TransportBench::reordering(1));
  const auto [a, b] = bench.connect();
  for (std::uint64_t i = 0; i < 8; ++i) {
    a.post(bench.work(WorkOpcode::kRead, kBytes, i * kBytes, i * kBytes + 1));
  }
  bench.run(milliseconds(1));
  BOOST_TEST((a.statuses() == std::vector(8, WorkStatus::kSuccess)));
  BOOST_TEST(bench.same(a, 0, b, 1, std::size_t{8} * kBytes));
  BOOST_TEST(tally_of(bench, 2).reordered > 20U);
  BOOST_TEST(tally_of(bench, 3).sent == 8U * 25);
}

BOOST_AUTO_TEST_CASE(a_send_completes_only_after_the_write_before_it) {
  constexpr std::uint32_t kBytes = 4 * 4096;
  TransportBench bench(TransportBench::reordering(1));
  const auto [a, b] = bench.connect();
  for (std::uint64_t i = 0; i < 8; ++i) {
    b.post_receive(1'000'000, 1);
    a.post(bench.work(WorkOpcode::kWrite, kBytes, i * kBytes, i * kBytes));
    a.post(bench.work(WorkOpcode::kSend, 1));
  }
  for (unsigned step = 0; step < 2000; ++step) {
    bench.run(nanoseconds(50));
    BOOST_REQUIRE(bench.same(a, 0, b, 0, b.received.size() * kBytes));
  }
  BOOST_TEST(b.received.size() == 8U);
}

BOOST_AUTO_TEST_CASE(only_the_lost_packets_of_a_write_are_sent_again) {
  BOOST_TEST(packets_sent_in_vain(WorkOpcode::kWrite, true) == 0U);
}

BOOST_AUTO_TEST_CASE(only_the_lost_packets_of_a_read_are_sent_again) {
  BOOST_TEST(packets_sent_in_vain(WorkOpcode::kRead, true) == 0U);
}

BOOST_AUTO_TEST_CASE(going_back_sends_many_packets_in_vain) {
  BOOST_TEST(packets_sent_in_vain(WorkOpcode::kWrite, false) > 100U);
}

}  // namespace verbena::platform
