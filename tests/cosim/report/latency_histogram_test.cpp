#include "verbena/cosim/report/latency_histogram.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <random>

namespace verbena::report {

BOOST_AUTO_TEST_CASE(quantiles_are_within_the_stated_error) {
  std::mt19937_64 random(1);
  for (int bits = 4; bits < 60; bits += 5) {
    LatencyHistogram histogram;
    std::vector<std::int64_t> values(1000);
    for (std::int64_t& value : values) {
      value = static_cast<std::int64_t>(random() >> (64 - bits));
      histogram.add({value});
    }
    std::ranges::sort(values);
    BOOST_TEST(histogram.max().count == values.back());
    for (const auto& [share, rank] : {std::pair(0.5, 499), std::pair(0.99, 989)}) {
      BOOST_CHECK_CLOSE_FRACTION(static_cast<double>(histogram.quantile(share).count),
                                 static_cast<double>(values[rank]), 0.002);
    }
  }
}

}  // namespace verbena::report
