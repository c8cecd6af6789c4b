// ARP on Ethernet, with a test in the card's place.

#include <boost/test/unit_test.hpp>

#include "verbena/firmware/wire/cpl.hpp"
#include "verbena/host/driver/offload/neighbours.hpp"

namespace verbena::driver::toe {
namespace {

using Packet = std::vector<std::uint8_t>;

constexpr Ipv4Address kOurs{0x0A00'0002};
constexpr Ipv4Address kTheirs{0x0A00'0001};
constexpr LinkAddress kTheirMac{0x5254'0012'3456};

// As RFC 826 lays them out.
const Packet kTheirRequest{0,  1, 8, 0, 6, 4, 0, 1, 0x52, 0x54, 0,  0x12, 0x34, 0x56,
                           10, 0, 0, 1, 0, 0, 0, 0, 0,    0,    10, 0,    0,    2};
const Packet kOurReply{0,  1, 8, 0, 6,    4,    0, 2,    2,    0,    10, 0, 0, 2,
                       10, 0, 0, 2, 0x52, 0x54, 0, 0x12, 0x34, 0x56, 10, 0, 0, 1};

struct EthernetHost : Device, Directory, OffloadDevice {
  virtual ~EthernetHost() = default;

  void post_mad(PortNumber /*port*/, const wire::Mad& /*mad*/,
                const wire::MadAddress& /*to*/) override {}
  void post_command(PortNumber /*port*/, const wire::Mad& /*command*/) override {}
  Picoseconds now() const override { return clock; }
  void wake_at(Picoseconds /*time*/) override {}
  void call_at(Picoseconds time, std::function<void()> action) override {
    calendar.emplace(time, std::move(action));
  }
  Entry self() const override { return {}; }
  std::optional<Entry> find(Ipv4Address /*address*/) const override { return {}; }

  Settings settings() const override { return {kOurs, 1500}; }
  void post(wire::ConstBytes request) override {
    if (wire::cpl::wr::kOpcode.get(request) == wire::cpl::Opcode::kTxPkt) {
      sent.emplace_back(request.begin() + wire::cpl::tx_pkt::kBytes, request.end());
    }
  }
  void set_response_handler(ResponseHandler /*handler*/) override {}
  AddressSpace map_memory(std::shared_ptr<HostMemory> /*memory*/) override { return {}; }
  void unmap_memory(AddressSpace /*space*/) override {}

  void resolve(Ipv4Address address) {
    neighbours.resolve(address, {}, [this](auto link) { answers.push_back(link); });
  }
  void let_all_time_pass() {
    while (!calendar.empty()) {
      const auto next = calendar.extract(calendar.begin());
      clock = next.key();
      next.mapped()();
    }
  }

  Picoseconds clock;
  std::multimap<Picoseconds, std::function<void()>> calendar;
  std::vector<Packet> sent;
  std::vector<std::optional<LinkAddress>> answers;
  Driver driver{*this, *this};
  Interface interface {
    driver, *this
  };
  Neighbours neighbours{*this, *this, interface};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(arp_answers_and_remembers_for_a_minute, EthernetHost) {
  neighbours.packet_arrived(kTheirMac, kTheirRequest);
  resolve(kTheirs);
  BOOST_TEST((sent == std::vector<Packet>{kOurReply}));
  BOOST_TEST((answers.at(0) == kTheirMac));
  clock = milliseconds(60'000);
  resolve(kTheirs);
  BOOST_TEST((answers.size() == 1 && sent.size() == 2));
}

BOOST_FIXTURE_TEST_CASE(arp_asks_once_for_all_who_wait, EthernetHost) {
  for (unsigned asker = 0; asker < 100; ++asker) {
    resolve(kTheirs);
  }
  BOOST_TEST(sent.size() == 1U);
  let_all_time_pass();
  BOOST_TEST(sent.size() == 7U);
  BOOST_TEST(std::ranges::count(answers, std::optional<LinkAddress>()) == 100);
}

BOOST_FIXTURE_TEST_CASE(arp_ignores_what_is_malformed_or_for_another, EthernetHost) {
  for (std::size_t size = 0; size < kTheirRequest.size(); ++size) {
    neighbours.packet_arrived(kTheirMac, std::span(kTheirRequest).first(size));
  }
  for (const unsigned byte : {0, 1, 2, 3, 4, 5, 24, 25, 26, 27}) {
    Packet packet = kTheirRequest;
    packet[byte] ^= 0x10;
    neighbours.packet_arrived(kTheirMac, packet);
  }
  BOOST_TEST(sent.empty());
  resolve(kTheirs);
  BOOST_TEST(answers.empty());
}

BOOST_FIXTURE_TEST_CASE(arp_learns_of_only_so_many, EthernetHost) {
  const auto address = [](std::uint32_t number) { return Ipv4Address{0x0B00'0000 + number}; };
  Packet packet = kTheirRequest;
  for (std::uint32_t number = 0; number < 2 * Neighbours::kMostLearned; ++number) {
    wire::arp::kOnEthernet.sender().set(packet, address(number));
    neighbours.packet_arrived(kTheirMac, packet);
  }
  BOOST_TEST(sent.size() == 2 * Neighbours::kMostLearned);
  for (std::uint32_t number = 0; number < 2 * Neighbours::kMostLearned; ++number) {
    resolve(address(number));
  }
  BOOST_TEST(answers.size() == Neighbours::kMostLearned);
  // One that was asked for is always heard.
  neighbours.packet_arrived(kTheirMac, packet);
  BOOST_TEST(answers.size() == Neighbours::kMostLearned + 1);
}

}  // namespace verbena::driver::toe
