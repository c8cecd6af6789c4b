// Cables, noise, resets and packets that wait too long.

#include <cmath>

#include "fabric.hpp"
#include "verbena/firmware/regs/forwarding.hpp"

namespace verbena::platform {
namespace {

using namespace wire;
using enum PortCounter;

constexpr Blocks kFullBuffer{800};

bool answers(Fabric& fabric, AttributeId attribute, const Path& path) {
  return fabric.exchange(Fabric::request(Method::kGet, attribute, 0, path)).has_value();
}

}  // namespace

BOOST_AUTO_TEST_CASE(cables_can_be_moved) {
  Star star;
  Platform& platform = star.platform;
  BOOST_CHECK_THROW(platform.plug(star.hub(2), star.host(3)), std::invalid_argument);
  platform.unplug(star.hub(2));
  platform.unplug(star.host(3));
  platform.unplug(star.host(3));
  BOOST_TEST((!platform.peer(star.host(2)) && !platform.port(star.host(2)).link_up()));
  BOOST_TEST(platform.counter(star.hub(3), kLinkDowned) == 1U);
  BOOST_TEST(!answers(star, node_info::kId, {1, 2}));
  BOOST_CHECK_THROW(platform.plug(star.hub(2), star.hub(2)), std::invalid_argument);
  BOOST_CHECK_THROW(platform.plug(star.hub(2), star.hub(0)), std::invalid_argument);
  BOOST_CHECK_THROW(platform.plug(star.hub(2), star.hub(5)), std::out_of_range);

  platform.plug(star.hub(2), star.host(3));
  star.run();
  BOOST_TEST((platform.peer(star.host(3)) == star.hub(2)));
  BOOST_TEST(raw(node_info::kPortGuid.get(smp::data(star.get(node_info::kId, 0, {1, 2})))) ==
             raw(star.scenario.topology[star.host(3)].guid));
}

BOOST_AUTO_TEST_CASE(bit_errors_cost_their_share_of_packets_and_no_credits) {
  constexpr unsigned kMessages = 20'000;
  Star star;
  star.manager.bring_up();
  star.platform.set_noise(star.hub(2), {.bit_error_rate = 2e-5});
  // Only flow control comes this way, and it loses two in five.
  star.platform.set_noise(star.host(2), {.bit_error_rate = 1e-2});
  star.send(2, 3, kMessages);
  star.run(milliseconds(100));

  const std::uint64_t lost = star.platform.counter(star.hub(2), kRcvErrors);
  const double share = 1 - std::pow(1 - 2e-5, 8 * packet_bytes(Star::kMessageBytes, true, false));
  BOOST_CHECK_CLOSE_FRACTION(static_cast<double>(lost), share * kMessages, 0.06);
  BOOST_TEST(star.messages_delivered + lost == kMessages);
  BOOST_TEST(star.platform.chip(star.hub(0).node).tally().dropped == lost);
  BOOST_TEST(star.platform.counter(star.hub(2), kSymbolErrors) > lost);
  BOOST_TEST(star.platform.counter(star.host(2), kSymbolErrors) > 0U);
  BOOST_TEST(raw(star.platform.port(star.host(2)).credits(Vl{0})) == raw(kFullBuffer));
  BOOST_CHECK_THROW(star.platform.set_noise(star.hub(2), {.mad_loss = 2}), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(credits_return_after_a_time_in_which_nothing_got_through) {
  Star star;
  star.manager.bring_up();
  star.platform.set_noise(star.hub(2), {.bit_error_rate = 0.5});
  star.send(2, 3, 1000);
  star.run(milliseconds(1));
  // As many as the buffer has room for.
  const std::uint64_t lost = star.platform.counter(star.hub(2), kRcvErrors);
  BOOST_TEST(lost == raw(kFullBuffer) / raw(blocks_for(Star::kMessageBytes + 34)));
  star.platform.set_noise(star.hub(2), {});
  star.platform.calendar().run_until(kNever);
  BOOST_TEST(star.messages_delivered == 1000 - lost);
}

BOOST_AUTO_TEST_CASE(mad_loss_can_aim_at_one_attribute_of_one_node) {
  Star star;
  const link::Noise aimed{.mad_loss = 1, .attribute = node_info::kId};
  star.platform.set_noise(star.hub(1), aimed);
  star.platform.set_noise(star.host(1), aimed);
  star.platform.unplug(star.hub(1));
  star.platform.plug(star.hub(1), star.host(1));
  star.run();
  BOOST_TEST((star.platform.noise(star.hub(1)) == aimed));
  BOOST_TEST(!answers(star, node_info::kId, {1}));
  BOOST_TEST(answers(star, node_description::kId, {1}));
  BOOST_TEST(answers(star, node_info::kId, {1, 2}));

  star.platform.set_noise(star.hub(1), {.mad_loss = 0.25});
  int answered = 0;
  for (int i = 0; i < 1000; ++i) {
    answered += answers(star, node_description::kId, {1, 2}) ? 1 : 0;
  }
  BOOST_CHECK_CLOSE_FRACTION(answered, 750.0, 0.07);
}

BOOST_AUTO_TEST_CASE(a_reset_forgets_everything_and_traffic_resumes) {
  Star star;
  Platform& platform = star.platform;
  star.manager.bring_up();
  star.send(2, 3, 3000);
  star.send(4, 3, 3000);
  star.run();
  const std::uint64_t words = platform.peek<regs::port::XmitWords>(star.hub(3)).value;
  platform.reset(star.hub(0).node);
  platform.reset(star.host(2).node);
  star.run();

  for (const PortRef port : {star.hub(2), star.hub(3), star.hub(4), star.host(2)}) {
    BOOST_TEST((platform.port(port).state() == PortState::kInit));
    for (unsigned index = 0; index < kPortCounters; ++index) {
      BOOST_TEST(platform.counter(port, static_cast<PortCounter>(index)) == 0U,
                 "counter " << index);
    }
  }
  BOOST_TEST(platform.peek<regs::port::XmitWords>(star.hub(3)).value == words);
  BOOST_TEST(raw(star.lid(star.hub(0))) + raw(star.lid(star.host(2))) == 0);
  BOOST_TEST(raw(platform.peek<regs::forwarding::Limits>(star.hub(0)).linear_top) == 0);
  BOOST_TEST(platform.packets().count_data_packets() == 0U);

  star.manager.bring_up();
  star.run(milliseconds(10));
  BOOST_TEST(star.messages_delivered > 5800U);
  BOOST_TEST(raw(platform.port(star.host(2)).credits(Vl{0})) == raw(kFullBuffer));
}

BOOST_AUTO_TEST_CASE(a_reset_loses_waiting_commands_and_firmwares_state) {
  Star star;
  star.set_driver_state(star.host(2), true, true);
  const wire::Mad question = Fabric::request(Method::kGet, port_info::kId, 0, {});
  const auto is_sm = [](const wire::Mad& answer) {
    return (port_info::kCapabilityMask.get(smp::data(answer)) & port_info::kIsSm) != 0;
  };
  for (int i = 0; i < 10; ++i) {
    star.device(star.host(2).node).post_command(PortNumber{1}, question);
  }
  star.run(microseconds(3));
  star.platform.reset(star.host(2).node);
  const auto before = star.take(Method::kGetResponse);
  BOOST_TEST_REQUIRE((!before.empty() && before.size() < 10U));
  BOOST_TEST(is_sm(before.front().mad));
  star.run();
  BOOST_TEST(star.take(Method::kGetResponse).empty());
  BOOST_TEST(!is_sm(star.command(star.host(2), question)));
}

BOOST_AUTO_TEST_CASE(a_blocked_head_expires_and_then_its_vl_stalls) {
  const Picoseconds life = nanoseconds(4096 << 8);
  Star star;
  star.manager.bring_up();
  star.edit_port({1}, 3, [](Bytes data) {
    port_info::kHoqLife.set(data, 8);
    port_info::kVlStallCount.set(data, 3);
  });
  const auto expired = [&] { return star.platform.counter(star.hub(3), kHeadOfQueueDiscards); };

  // A queue that moves, however long it is, loses nothing.
  star.send(2, 3, 10'000);
  star.send(4, 3, 10'000);
  star.run(milliseconds(1000));
  BOOST_TEST(star.messages_delivered == 20'000U);
  BOOST_TEST(star.platform.calendar().next_event_time().count == kNever.count);

  star.sinks_wake_at = star.platform.calendar().now() + life * 5;
  star.send(2, 3, 1000);
  star.run({life.count / 2});
  BOOST_TEST(expired() == 0U);
  // The timer looks twice in a lifetime, and the queue was still moving at its first look.
  star.run({life.count / 2 + life.count / 20});
  BOOST_TEST(expired() == 1U);
  star.run(life * 5);
  BOOST_TEST(star.messages_delivered + expired() == 21'000U);
  BOOST_TEST(star.platform.counter(star.hub(3), kXmitDiscards) == expired());

  // The host is awake by now, but the stall lasts eight lifetimes.
  const unsigned before = star.messages_delivered;
  star.send(2, 3, 5);
  star.run(life * 4);
  BOOST_TEST(star.messages_delivered == before);
  star.send(2, 3, 5);
  star.run();
  BOOST_TEST(star.messages_delivered == before + 5);
}

// As a user's own module may send them: no queue pair or flow of ours stands behind them.
BOOST_AUTO_TEST_CASE(a_host_drops_packets_of_any_opcode_from_a_stranger) {
  Fabric fabric("star:hosts=2");
  fabric.manager.bring_up();
  const std::vector<NodeIndex> hosts = fabric.scenario.topology.hosts();
  const PortRef last = fabric.platform.peer({hosts[1], PortNumber{1}}).value();
  link::Port& out = fabric.platform.chip(last.node).port(last.port);
  unsigned data_packets = 0;
  for (unsigned opcode = 0; opcode <= UINT8_MAX; ++opcode) {
    sim::Packet& packet = fabric.platform.packets().take();
    packet.dlid = fabric.platform.port({hosts[1], PortNumber{1}}).lid_with(0);
    packet.opcode = static_cast<wire::Opcode>(opcode);
    packet.destination_qp = Qpn{2};
    packet.is_data = packet.carries_data();
    data_packets += packet.is_data ? 1 : 0;
    packet.set_payload_size(0);
    out.egress().send(packet, PortNumber{1});
  }
  fabric.run();
  BOOST_TEST(fabric.platform.chip(hosts[1]).tally().dropped == data_packets);
  BOOST_TEST(data_packets == 239U);  // all but the CNP, and two kinds of ACK in eight services
}

}  // namespace verbena::platform
