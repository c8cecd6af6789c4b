#include <algorithm>
#include <boost/test/unit_test.hpp>

#include "verbena/host/workload/application.hpp"
#include "verbena/host/workload/sink.hpp"

namespace verbena::traffic {
namespace {

std::vector<int> destinations(Pattern pattern, int hosts, int messages) {
  std::vector<Lid> lids;
  lids.reserve(hosts);
  for (int lid = 1; lid <= hosts; ++lid) {
    lids.push_back(static_cast<Lid>(lid));
  }
  const Profile profile{.pattern = pattern, .message_bytes = {64}};
  Application application(profile, {lids, 1}, {32}, Path{}, Random(1));
  std::vector<int> order;
  for (std::optional<SendRequest> request;
       messages-- > 0 && (request = application.next_message({}));) {
    order.push_back(raw(request->destination));
  }
  return order;
}

}  // namespace

BOOST_AUTO_TEST_CASE(sequences_start_after_the_sender_and_skip_it) {
  BOOST_TEST((destinations(Pattern::kSequenceOnce, 4, 9) == std::vector{3, 4, 1}));
  BOOST_TEST((destinations(Pattern::kSequenceLoop, 4, 7) == std::vector{3, 4, 1, 3, 4, 1, 3}));
  for (int hosts = 12; hosts < 70; ++hosts) {
    const std::vector<int> list = destinations(Pattern::kSequenceOnce, hosts, hosts);
    const std::vector<int> rounds = destinations(Pattern::kSequenceRandom, hosts, 2 * (hosts - 1));
    const auto second = rounds.begin() + hosts - 1;
    BOOST_TEST(std::is_permutation(list.begin(), list.end(), rounds.begin()));
    BOOST_TEST(std::is_permutation(list.begin(), list.end(), second));
    BOOST_TEST(!std::equal(rounds.begin(), second, second));
  }
}

BOOST_AUTO_TEST_CASE(a_permutation_is_even_and_pairs_nobody_with_itself) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const std::size_t receivers = 2 + random.below(8);
    std::vector<Place> own_places(1 + random.below(20));
    for (std::size_t i = 0; i < std::min(receivers, own_places.size()); ++i) {
      own_places[i] = i;
    }
    const auto partners =
        choose_partners({.pattern = Pattern::kPermutation}, own_places, receivers, random);
    for (std::size_t i = 0; i < partners.size(); ++i) {
      BOOST_TEST((partners[i] && partners[i] != own_places[i]));
      BOOST_TEST(static_cast<std::size_t>(std::ranges::count(partners, partners[i])) <=
                 (partners.size() + receivers - 1) / receivers);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_shift_wraps_both_ways) {
  const std::vector<Place> own{0, 1, 2};
  const auto shift = [&](std::int64_t by) {
    return choose_partners({.pattern = Pattern::kShift, .shift = by}, own, 3, Random(1));
  };
  BOOST_TEST((shift(4) == std::vector<Place>{1, 2, 0}));
  BOOST_TEST((shift(-1) == std::vector<Place>{2, 0, 1}));
}

BOOST_AUTO_TEST_CASE(a_sink_works_at_its_rate_between_hiccups) {
  Sink sink({BitRate{8}, microseconds(3), microseconds(10)}, Random(1));
  Picoseconds last;
  for (int i = 0; i < 7000; ++i) {
    last = sink.take({}, 1000);  // 1 us of work
  }
  BOOST_TEST(std::abs((last - milliseconds(10)).count) <= microseconds(3).count);
}

}  // namespace verbena::traffic
