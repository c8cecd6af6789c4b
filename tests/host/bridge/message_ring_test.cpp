#include "verbena/host/bridge/message_ring.hpp"

#include <boost/test/unit_test.hpp>
#include <deque>
#include <memory>
#include <random>

namespace verbena::bridge {
namespace {

struct Ends {
  std::unique_ptr<SharedRings> shared = std::make_unique<SharedRings>();
  MessageRings program{*shared, End::kProgram};
  MessageRings simulator{*shared, End::kSimulator};
};

}  // namespace

// The socket is slower than the ring, and the reader takes long pauses, so the ring also fills.
BOOST_FIXTURE_TEST_CASE(ring_and_socket_keep_one_order, Ends) {
  std::mt19937 random(1);
  std::deque<Message> socket;
  std::uint32_t sent = 0;
  std::uint32_t received = 0;
  std::uint32_t through_ring = 0;
  const auto take_from_ring = [&] {
    while (const std::optional<Message> message = simulator.receive()) {
      BOOST_REQUIRE_EQUAL(message->value, received++);
      ++through_ring;
    }
  };
  for (int turn = 0; turn < 300 || received < sent; ++turn) {
    for (auto burst = turn < 300 ? random() % 400 : 0; burst > 0; --burst) {
      const Message message{
          {.kind = random() % 50 == 0 ? Kind::kCommand : Kind::kWrite, .value = sent++},
          std::string(random() % 370, 'x')};
      if (!program.send(message)) {
        socket.push_back(message);
        program.count_sent();
      }
    }
    for (auto arrivals = random() % 300; arrivals > 0 && !socket.empty(); --arrivals) {
      take_from_ring();
      BOOST_REQUIRE_EQUAL(socket.front().value, received++);
      socket.pop_front();
      simulator.count_received();
    }
    take_from_ring();
  }
  BOOST_TEST(through_ring > sent / 4);
  BOOST_TEST(through_ring < sent * 9 / 10);
}

BOOST_FIXTURE_TEST_CASE(the_bell_rings_once_and_only_for_a_sleeper, Ends) {
  const Message mad{{.kind = Kind::kData}};
  simulator.send(mad);
  BOOST_TEST(!simulator.take_need_for_bell());
  program.begin_sleep();
  BOOST_TEST(program.has_message());
  for (const bool needed : {true, false}) {
    simulator.send(mad);
    BOOST_TEST(simulator.take_need_for_bell() == needed);
  }
  program.bell_was_heard();
  simulator.send(mad);
  BOOST_TEST(simulator.take_need_for_bell());
}

}  // namespace verbena::bridge
