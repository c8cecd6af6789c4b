#include <boost/test/unit_test.hpp>
#include <deque>
#include <fstream>
#include <random>
#include <string>

#include "support/corpus.hpp"
#include "verbena/rtl_models/blocks/block_factory.hpp"
#include "verbena/rtl_models/sim/crc.hpp"

namespace verbena {
namespace {

using blocks::VlArbiter;
using blocks::VlMask;

constexpr std::uint32_t kPacketWords = 518;  // 2,048 bytes of payload

// Two ends of a link, with packets and updates under way in order, and some packets lost.
struct CreditLink {
  static constexpr unsigned kVls = 3;

  explicit CreditLink(blocks::BufferSizes buffer)
      : sizes(buffer),
        sender(factory.credit_control({}, buffer)),
        receiver(factory.credit_control({}, buffer)) {}

  void send(Vl vl, Blocks size, bool lost) {
    if (sender->credits(vl) < size) {
      return;
    }
    sender->sent(vl, size);
    sent += raw(size);
    if (!lost) {
      BOOST_REQUIRE(receiver->received(vl, size).accepted);
      buffered[raw(vl)].push_back(size);
      held += raw(size);
      BOOST_REQUIRE_LE(held, raw(sizes.per_vl) * kVls + raw(sizes.shared));
    }
  }

  void drain_one(Vl vl) {
    if (auto& queue = buffered[raw(vl)]; !queue.empty()) {
      receiver->released(vl, queue.front());
      held -= raw(queue.front());
      queue.pop_front();
    }
  }

  void exchange_updates(Vl vl) {
    receiver->total_heard(vl, sender->update(vl).fctbs);
    updates.push_back(receiver->update(vl));
  }

  void hear_update() {
    if (!updates.empty()) {
      sender->limit_heard(updates.front().vl, updates.front().fccl);
      updates.pop_front();
    }
  }

  blocks::BlockFactory factory;
  blocks::BufferSizes sizes;
  std::unique_ptr<blocks::CreditControl> sender;
  std::unique_ptr<blocks::CreditControl> receiver;
  std::array<std::deque<Blocks>, kVls> buffered;
  std::deque<wire::FlowControl> updates;
  std::uint64_t sent = 0;
  std::uint64_t held = 0;
};

std::unique_ptr<VlArbiter> arbiter_with(const std::vector<regs::port::Arbitration>& low,
                                        const std::vector<regs::port::Arbitration>& high,
                                        std::uint8_t high_limit) {
  auto arbiter = blocks::BlockFactory().vl_arbiter({});
  for (unsigned i = 0; i < low.size(); ++i) {
    arbiter->write_entry(i, low[i]);
  }
  for (unsigned i = 0; i < high.size(); ++i) {
    arbiter->write_entry(VlArbiter::kTableEntries + i, high[i]);
  }
  arbiter->write_high_limit(high_limit);
  return arbiter;
}

// The VLs of the next grants, as digits; '-' is none.
std::string grants(VlArbiter& arbiter, VlMask ready, int count) {
  std::string order;
  while (count-- > 0) {
    const auto vl = arbiter.grant(ready);
    order += vl ? static_cast<char>('0' + raw(*vl)) : '-';
    if (vl) {
      arbiter.charge(kPacketWords);
    }
  }
  return order;
}

std::uint32_t little_endian(wire::ConstBytes bytes) {
  std::uint32_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    value = value << 8 | bytes[i];
  }
  return value;
}

}  // namespace

BOOST_AUTO_TEST_CASE(credits_neither_overflow_nor_leak_across_wraps_and_losses) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned bound) { return static_cast<std::uint32_t>(random() % bound); };
    CreditLink link(
        {Blocks{66 + below(seed % 2 == 0 ? 200 : 4000)}, Blocks{below(3) * below(900)}});
    for (int step = 0; step < 20'000; ++step) {
      const auto vl = static_cast<Vl>(below(CreditLink::kVls));
      if (const unsigned action = below(10); action < 4) {
        link.send(vl, Blocks{1 + below(66)}, below(20) == 0);
      } else if (action < 7) {
        link.drain_one(vl);
      } else if (action < 8) {
        link.exchange_updates(vl);
      } else {
        link.hear_update();
      }
    }
    BOOST_TEST(link.sent > 10 * 4096U);

    for (const Vl vl : {Vl{0}, Vl{1}, Vl{2}}) {
      while (!link.buffered[raw(vl)].empty()) {
        link.drain_one(vl);
      }
      link.exchange_updates(vl);
      while (!link.updates.empty()) {
        link.hear_update();
      }
      BOOST_TEST(raw(link.sender->credits(vl)) == std::min(raw(link.sizes.per_vl), 2048U));
    }
  }
}

BOOST_AUTO_TEST_CASE(one_vl_can_fill_the_shared_pool_but_not_anothers_own) {
  CreditLink link({Blocks{100}, Blocks{400}});
  for (const Vl vl : {Vl{0}, Vl{1}}) {
    for (int i = 0; i < 100; ++i) {
      link.exchange_updates(vl);
      link.hear_update();
      link.send(vl, Blocks{10}, false);
    }
  }
  BOOST_TEST(link.buffered[0].size() == 50U);
  BOOST_TEST(link.buffered[1].size() == 10U);
  BOOST_TEST(!link.receiver->received(Vl{0}, Blocks{1}).accepted);
}

BOOST_AUTO_TEST_CASE(arbiter_follows_weights) {
  auto arbiter =
      arbiter_with({{64, Vl{0}}, {0, Vl{3}}, {128, Vl{1}}, {1, Vl{2}}, {1, Vl{0}}}, {}, 0);
  BOOST_TEST(grants(*arbiter, 0b1111, 16) == "0011112000111120");
  BOOST_TEST(grants(*arbiter, 0b0010, 6) == "111111");
  BOOST_TEST(grants(*arbiter, 0b1000, 2) == "--");
}

BOOST_AUTO_TEST_CASE(arbiter_follows_the_high_limit) {
  const auto order = [](std::uint8_t limit, VlMask ready) {
    return grants(*arbiter_with({{255, Vl{1}}}, {{255, Vl{0}}}, limit), ready, 10);
  };
  BOOST_TEST(order(0, 0b11) == "0101010101");
  BOOST_TEST(order(1, 0b11) == "0010010010");
  BOOST_TEST(order(4, 0b11) == "0000000010");
  BOOST_TEST(order(0, 0b01) == "0000000000");
  BOOST_TEST(order(255, 0b10) == "1111111111");
  const auto unlimited = arbiter_with({{255, Vl{1}}}, {{255, Vl{0}}}, 255);
  BOOST_TEST(grants(*unlimited, 0b11, 2000) == std::string(2000, '0'));
}

BOOST_AUTO_TEST_CASE(sl2vl_is_by_input) {
  auto arbiter = arbiter_with({}, {}, 0);
  arbiter->write_sl2vl_for_all_inputs(1, 0x0000'0030);
  arbiter->write_sl2vl(7 * 2 + 1, 0x0000'00F0);
  BOOST_TEST(raw(arbiter->map(PortNumber{6}, Sl{9})) == 3);
  BOOST_TEST(raw(arbiter->map(PortNumber{7}, Sl{9})) == 15);
  BOOST_TEST(raw(arbiter->map(PortNumber{254}, Sl{9})) == 3);
  BOOST_TEST(raw(arbiter->map(PortNumber{7}, Sl{1})) == 0);
}

BOOST_AUTO_TEST_CASE(mft_holds_exactly_the_ports_that_exist) {
  using blocks::Mft;
  for (unsigned ports = 1; ports <= kMaxPorts; ++ports) {
    const auto table = blocks::BlockFactory().mft(ports);
    for (unsigned position = 0; position < Mft::kPositions; ++position) {
      table->write(5 * Mft::kPositions + position, 0xFFFF);
    }
    const auto members = [&](unsigned lid) {
      int count = 0;
      for (const std::uint16_t mask : table->lookup(static_cast<Lid>(lid), PortNumber{1})) {
        count += std::popcount(mask);
      }
      return static_cast<unsigned>(count);
    };
    BOOST_TEST(members(0xC005) == ports);  // port 0 has a bit, and the input gets no copy
    BOOST_TEST(members(0xC004) + members(0xC006) + members(0xC005 + Mft::kEntries) == 0U);
  }
}

BOOST_AUTO_TEST_CASE(crcs_match_captured_frames) {
  std::ifstream vectors(test::corpus_file("facts/crc-vectors.txt"));
  int checked = 0;
  for (std::string line; std::getline(vectors, line);) {
    if (!line.starts_with("ib")) {
      continue;
    }
    std::vector<std::uint8_t> bytes;
    for (std::size_t at = line.find('\t') + 1; at + 1 < line.size(); at += 2) {
      bytes.push_back(static_cast<std::uint8_t>(std::stoi(line.substr(at, 2), nullptr, 16)));
    }
    const wire::ConstBytes frame(bytes);
    BOOST_TEST(sim::vcrc(frame.first(frame.size() - 2)) == little_endian(frame.last(2)), line);
    if (frame.size() > wire::flow_control::kBytes) {
      BOOST_TEST(sim::icrc(frame.first(frame.size() - 6)) == little_endian(frame.last(6).first(4)),
                 line);
    }
    ++checked;
  }
  BOOST_TEST(checked == 6);
}

}  // namespace verbena
