#include "verbena/host/driver/mad_layer.hpp"

#include <boost/test/unit_test.hpp>
#include <deque>
#include <random>

namespace verbena::driver {
namespace {

using namespace wire;

constexpr PortNumber kPort{1};
constexpr MadAddress kPeer{Lid{7}, kGeneralServicesQp};
constexpr std::size_t kSaHeaders = 56;

// Two hosts on a wire that takes no time, and loses some.
struct Pair {
  struct Host final : Device {
    explicit Host(const Picoseconds& shared_clock) : clock(shared_clock) {}
    void post_mad(PortNumber /*port*/, const Mad& mad, const MadAddress& /*to*/) override {
      sent.push_back(mad);
    }
    void post_command(PortNumber /*port*/, const Mad& /*command*/) override {}
    Picoseconds now() const override { return clock; }
    void wake_at(Picoseconds time) override { wake_times.insert(time); }
    void call_at(Picoseconds /*time*/, std::function<void()> /*action*/) override {}

    AgentId add_agent(std::bitset<128> methods = {}) {
      const AgentSpec spec{kPort, MadClass::kSubnetAdministration, 2, methods, 0, true};
      return mads
          .add_agent(spec,
                     [this](const Arrival& arrival) {
                       (arrival.timed_out ? timeouts : arrivals)
                           .emplace_back(arrival.mad.begin(), arrival.mad.end());
                       last_arrival = clock;
                     })
          .value();
    }

    const Picoseconds& clock;
    std::deque<Mad> sent;
    std::set<Picoseconds> wake_times{kNever};
    std::vector<MadMessage> arrivals;
    std::vector<MadMessage> timeouts;
    Picoseconds last_arrival;
    MadLayer mads{*this};
  };

  void carry() {
    while (!client.sent.empty() || !server.sent.empty()) {
      const bool from_client = !client.sent.empty();
      std::deque<Mad>& queue = (from_client ? client : server).sent;
      if (!std::bernoulli_distribution(loss)(random)) {
        (from_client ? server : client).mads.receive(kPort, queue.front(), kPeer);
      }
      queue.pop_front();
    }
  }

  void run_out() {
    for (carry();; carry()) {
      Host& next = *client.wake_times.begin() < *server.wake_times.begin() ? client : server;
      if (*next.wake_times.begin() == kNever) {
        return;
      }
      clock = next.wake_times.extract(next.wake_times.begin()).value();
      next.mads.wake();
    }
  }

  Picoseconds clock;
  Host client{clock};
  Host server{clock};
  double loss = 0;
  std::mt19937 random;
};

MadMessage request(Method method) {
  MadMessage message(kMadBytes);
  mad::kClass.set(message, MadClass::kSubnetAdministration);
  mad::kClassVersion.set(message, 2);
  mad::kMethod.set(message, method);
  mad::kTransactionId.set(message, 5);
  return message;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_message_of_any_length_crosses_a_lossy_wire_once) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    Pair pair;
    pair.random.seed(seed);
    const AgentId server = pair.server.add_agent(std::bitset<128>().set());
    pair.client.mads.send(pair.client.add_agent(), request(Method::kGetTable), kPeer,
                          {milliseconds(3'600'000)});
    pair.carry();

    // Around whole numbers of segments, none included.
    MadMessage answer = pair.server.arrivals.at(0);
    answer.resize(
        std::max<std::size_t>(kSaHeaders, kSaHeaders + std::size_t{seed} / 3 * 200 + seed % 3 - 1));
    std::generate(answer.begin() + rmpp::kPayloadOffset, answer.end(), std::ref(pair.random));
    mad::kMethod.set(answer, Method::kGetTableResponse);
    rmpp::kActive.set(answer, true);
    pair.loss = seed % 2 * 0.1;
    pair.server.mads.send(server, answer, kPeer, {.retries = 30});
    pair.run_out();

    BOOST_TEST_REQUIRE(pair.client.arrivals.size() == 1U);
    const MadMessage& arrived = pair.client.arrivals.front();
    BOOST_CHECK(std::equal(answer.begin() + rmpp::kPayloadOffset, answer.end(),
                           arrived.begin() + rmpp::kPayloadOffset, arrived.end()));
    BOOST_TEST(pair.client.timeouts.size() + pair.server.timeouts.size() == 0U);
    BOOST_TEST(pair.client.mads.unfinished_count() + pair.server.mads.unfinished_count() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(only_unfinished_transfers_count_against_the_limit) {
  Pair pair;
  const AgentId server = pair.server.add_agent(std::bitset<128>().set());
  const AgentId client = pair.client.add_agent();
  std::uint32_t transaction = 0;
  const auto query = [&] {
    MadMessage question = request(Method::kGetTable);
    mad::kTransactionId.set(question, ++transaction);
    pair.client.mads.send(client, question, kPeer, {milliseconds(100)});
    pair.carry();
    MadMessage answer = pair.server.arrivals.back();
    mad::kMethod.set(answer, Method::kGetTableResponse);
    rmpp::kActive.set(answer, true);
    pair.server.mads.send(server, answer, kPeer, {});
    pair.carry();
  };
  constexpr std::size_t kBurst = MadLayer::kMostUnfinished + 10;
  for (std::size_t i = 0; i < kBurst; ++i) {
    query();
  }
  BOOST_TEST(pair.client.arrivals.size() == kBurst);

  // Transfers that stop after their first segment fill the table, until they time out.
  Mad first{};
  std::ranges::copy(pair.client.arrivals.back(), first.begin());
  rmpp::kLast.set(first, false);
  for (std::size_t i = 0; i < kBurst; ++i) {
    mad::kTransactionId.set(first, std::uint64_t{raw(client)} << 32 | ++transaction);
    pair.client.mads.receive(kPort, first, kPeer);
  }
  BOOST_TEST(pair.client.sent.size() == MadLayer::kMostUnfinished);
  pair.run_out();
  query();
  BOOST_TEST(pair.client.arrivals.size() == kBurst + 1);
}

BOOST_AUTO_TEST_CASE(a_request_is_repeated_then_times_out_and_a_late_answer_is_dropped) {
  Pair pair;
  pair.server.add_agent(std::bitset<128>().set());
  pair.client.mads.send(pair.client.add_agent(), request(Method::kGet), kPeer,
                        {milliseconds(10), 3});
  pair.run_out();
  BOOST_TEST(pair.server.arrivals.size() == 4U);
  BOOST_TEST(pair.client.timeouts.size() == 1U);
  BOOST_CHECK(pair.client.last_arrival == milliseconds(40));

  Mad late;
  std::ranges::copy(pair.server.arrivals.front(), late.begin());
  mad::kMethod.set(late, Method::kGetResponse);
  pair.client.mads.receive(kPort, late, kPeer);
  BOOST_TEST(pair.client.arrivals.empty());
}

BOOST_AUTO_TEST_CASE(a_method_has_one_agent_and_a_get_without_one_is_refused) {
  Pair pair;
  const std::bitset<128> get = std::bitset<128>().set(raw(Method::kGet));
  const AgentId first = pair.server.add_agent(get);
  BOOST_CHECK_THROW(pair.server.add_agent(get), std::bad_optional_access);
  pair.server.mads.remove_agent(first);
  pair.client.mads.send(pair.client.add_agent(), request(Method::kGet), kPeer, {milliseconds(1)});
  pair.run_out();
  BOOST_CHECK(mad::kStatus.get(pair.client.arrivals.at(0)) == MadStatus::kUnsupportedAttribute);
}

}  // namespace verbena::driver
