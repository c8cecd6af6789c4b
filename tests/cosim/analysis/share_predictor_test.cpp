#include "verbena/cosim/analysis/share_predictor.hpp"

#include <array>
#include <boost/test/unit_test.hpp>
#include <cstdint>
#include <map>
#include <random>

#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_model.hpp"

namespace verbena::platform {
namespace {

// What the chips' own arbiter does with the same tables.
std::map<Vl, double> granted_shares(const sm::PortQos& tables, const BusyVls& busy) {
  constexpr int kGrants = 200'000;
  blocks::VlArbiterModel arbiter;
  arbiter.write_high_limit(tables.high_limit);
  for (unsigned i = 0; i < tables.low.size(); ++i) {
    arbiter.write_entry(i, {.weight = tables.low[i].weight, .vl = tables.low[i].vl});
    arbiter.write_entry(blocks::VlArbiter::kTableEntries + i,
                        {.weight = tables.high[i].weight, .vl = tables.high[i].vl});
  }
  blocks::VlMask ready = 0;
  for (const auto& [vl, packet] : busy) {
    ready |= blocks::mask_of(vl);
  }
  std::map<Vl, double> shares;
  double total = 0;
  for (int turn = 0; turn < kGrants; ++turn) {
    if (const auto vl = arbiter.grant(ready)) {
      arbiter.charge(busy.at(*vl) / 4);
      shares[*vl] += busy.at(*vl);
      total += busy.at(*vl);
    }
  }
  for (auto& [vl, bytes] : shares) {
    bytes /= total;
  }
  return shares;
}

}  // namespace

BOOST_AUTO_TEST_CASE(predicted_shares_are_what_the_arbiter_grants) {
  constexpr std::array<std::uint8_t, 5> kHighLimits{0, 1, 4, 16, 255};
  constexpr std::array<std::uint32_t, 4> kPacketBytes{282, 1050, 2074, 4122};
  std::mt19937 random(1);
  const auto any_entry = [&] {
    return sm::ArbitrationEntry{static_cast<Vl>(random() % 5),
                                static_cast<std::uint8_t>(random() % 3 == 0 ? 0 : random())};
  };
  for (int round = 0; round < 40; ++round) {
    sm::PortQos tables{.high_limit = kHighLimits[round % kHighLimits.size()]};
    for (int entry = 0; entry < 4; ++entry) {
      tables.low.push_back(any_entry());
      tables.high.push_back(any_entry());
    }
    const std::uint32_t packet = kPacketBytes[round % kPacketBytes.size()];
    const BusyVls busy{{Vl{0}, packet}, {Vl{1}, packet}, {Vl{3}, packet}};
    std::map<Vl, double> granted = granted_shares(tables, busy);
    for (const auto& [vl, share] : predict_shares(tables, busy)) {
      BOOST_CHECK_SMALL(share - granted[vl], 0.001);
    }
  }
}

}  // namespace verbena::platform
