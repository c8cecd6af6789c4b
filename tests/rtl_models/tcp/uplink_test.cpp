#include "tcp_pair.hpp"

namespace verbena::offload::test {
namespace {

constexpr wire::Field<> kPacketNumber{0, 32};

// Numbered packets that cross one path.
struct Crossing {
  Crossing(sim::Calendar& calendar, const Impairments& impairments, std::uint64_t seed)
      : path(calendar, impairments, seed,
             [this](LinkAddress, wire::ConstBytes packet, Picoseconds latency) {
               latest_latency = latency;
               arrived.push_back(kPacketNumber.get(packet));
             }) {}

  void send(std::uint32_t count) {
    Data packet(4);
    for (std::uint32_t number = 0; number < count; ++number) {
      kPacketNumber.set(packet, number);
      path.carry({}, packet);
    }
  }

  ImpairedPath path;
  std::vector<std::uint32_t> arrived;
  Picoseconds latest_latency;
};

BOOST_AUTO_TEST_CASE(impairments_strike_their_shares_and_a_seed_repeats_them) {
  constexpr std::uint32_t kPackets = 100'000;
  constexpr Impairments kAll{.loss = 0.05, .reorder = 0.1, .duplicate = 0.2};
  sim::Calendar calendar;
  std::array<Crossing, 3> crossings{
      {{calendar, kAll, 1}, {calendar, kAll, 1}, {calendar, kAll, 2}}};
  Crossing reordering(calendar, {.reorder = 0.1}, 1);
  for (Crossing& crossing : crossings) {
    crossing.send(kPackets);
  }
  reordering.send(kPackets);
  calendar.run_until(kNever);

  const std::vector<std::uint32_t>& arrived = crossings[0].arrived;
  BOOST_CHECK(arrived == crossings[1].arrived && arrived != crossings[2].arrived);
  const auto distinct = static_cast<double>(std::set(arrived.begin(), arrived.end()).size());
  const auto near = boost::test_tools::tolerance(0.05);
  BOOST_TEST(1 - distinct / kPackets == 0.05, near);
  BOOST_TEST(static_cast<double>(arrived.size()) / distinct - 1 == 0.2, near);

  double late = 0;
  std::uint32_t highest = 0;
  for (const std::uint32_t number : reordering.arrived) {
    late += number < highest ? 1 : 0;
    highest = std::max(highest, number);
  }
  BOOST_TEST(reordering.arrived.size() == kPackets);
  BOOST_TEST(late / kPackets == 0.1, near);
}

BOOST_AUTO_TEST_CASE(a_packet_that_nothing_overtakes_comes_after_its_hold_and_its_delay) {
  sim::Calendar calendar;
  Crossing crossing(calendar, {.reorder = 1, .delay = milliseconds(3)}, 1);
  crossing.send(2);
  calendar.run_until(milliseconds(3) + ImpairedPath::kLongestHold - sim::kCycle);
  BOOST_TEST(crossing.arrived.empty());
  calendar.run_until(calendar.now() + sim::kCycle);
  BOOST_TEST(crossing.arrived.size() == 2U);
  BOOST_CHECK(crossing.latest_latency == milliseconds(3) + ImpairedPath::kLongestHold);
}

// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
struct Counter final : Uplink::Client {
  void packet_arrived(LinkAddress /*from*/, EtherType /*type*/, wire::ConstBytes /*packet*/,
                      Picoseconds /*latency*/) override {
    ++packets;
  }
  void room_returned(Uplink::Lane /*lane*/) override {}

  unsigned packets = 0;
};

BOOST_AUTO_TEST_CASE(ethernet_takes_only_its_own_frames_and_arp_is_never_lost) {
  constexpr Ipv4Address kAddress{0x0A00'0001};
  constexpr LinkAddress kOwn = wire::ethernet::address_for(kAddress);
  sim::Calendar calendar;
  EthernetUplink port(calendar, 1500);
  port.configure({.address = kAddress});
  port.set_far_end([&](wire::ConstBytes frame) { port.frame_arriving(frame); });
  Counter counter;
  const auto comes_back = [&](Uplink& uplink, LinkAddress to, EtherType type, std::size_t size) {
    uplink.set_client(counter);
    uplink.send(to, type, Data(size));
    calendar.run_until(kNever);
    return std::exchange(counter.packets, 0) == 1;
  };
  BOOST_TEST(comes_back(port, kOwn, EtherType::kIpv4, 1500));
  BOOST_TEST(!comes_back(port, kOwn, EtherType::kIpv4, 1501));
  BOOST_TEST(!comes_back(port, LinkAddress{2}, EtherType::kIpv4, 100));
  BOOST_TEST(!comes_back(port, kOwn, EtherType{0x86DD}, 100));
  ImpairedUplink dead(calendar, port, {.loss = 1}, 1, ImpairedUplink::Ways::kBoth);
  BOOST_TEST(!comes_back(dead, kOwn, EtherType::kIpv4, 100));
  BOOST_TEST(comes_back(dead, kBroadcastLinkAddress, EtherType::kArp, 28));
}

}  // namespace
}  // namespace verbena::offload::test
