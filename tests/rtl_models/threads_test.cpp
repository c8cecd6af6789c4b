#include <boost/test/unit_test.hpp>
#include <chrono>

#include "verbena/rtl_models/sim/thread_governor.hpp"

namespace verbena::sim {
namespace {

using namespace std::chrono_literals;

// Runs windows for ten seconds. Returns the share of that time in which the workers were used.
double share_with_workers(std::chrono::microseconds wall_time_of_window) {
  ThreadGovernor governor;
  const ThreadGovernor::Clock::time_point start;
  ThreadGovernor::Clock::duration used{};
  for (auto now = start; now < start + 10s;) {
    if (!governor.wants_workers(now)) {
      now += 100us;
      continue;
    }
    now += wall_time_of_window;
    used += wall_time_of_window;
    governor.add({wall_time_of_window, 50us, 200, 100}, now);
  }
  return std::chrono::duration<double>(used) / 10s;
}

}  // namespace

BOOST_AUTO_TEST_CASE(workers_rest_while_they_are_slower_than_one_thread) {
  BOOST_TEST(share_with_workers(60us) > 0.99);
  BOOST_TEST(share_with_workers(400us) < 0.05);
}

}  // namespace verbena::sim
