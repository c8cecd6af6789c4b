#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <random>

#include "verbena/rtl_models/sim/calendar.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::sim {
namespace {

// Each event that fires adds more, near and far.
struct Spawner {
  void add() {
    const std::int64_t reach = std::array{1, 3'000, 5'000'000, 90'000'000}[random() % 4];
    const Picoseconds time =
        calendar.now() + Picoseconds{static_cast<std::int64_t>(random() % reach)};
    due.emplace_back(edge_before(time + kCycle - Picoseconds{1}).count, due.size());
    calendar.at<&Spawner::fire>(time, this, due.size() - 1);
  }

  void fire(std::size_t id) {
    fired.emplace_back(calendar.now().count, id);
    for (int i = 0; i < 2 && due.size() < 50'000; ++i) {
      add();
    }
  }

  Calendar calendar;
  std::mt19937_64 random{1};
  std::vector<std::pair<std::int64_t, std::size_t>> due;
  std::vector<std::pair<std::int64_t, std::size_t>> fired;
};

// A user's module, which must never find that the calendar has run past its time.
struct Neighbour : sc_core::sc_module {
  SC_HAS_PROCESS(Neighbour);

  Neighbour(const sc_core::sc_module_name& name, Calendar& shared)
      : sc_module(name), calendar(shared) {
    SC_METHOD(tick);
  }

  void tick() {
    BOOST_TEST(calendar.now().count == kernel_time().count);
    calendar.at<&Neighbour::echo>(kernel_time() + nanoseconds(3), this);
    if (++ticks < 10) {
      next_trigger(700, sc_core::SC_NS);
    }
  }
  void echo() { echoes.push_back(calendar.now().count / 1000); }
  void busy() {
    if (calendar.now() < microseconds(9)) {
      calendar.at<&Neighbour::busy>(calendar.now() + nanoseconds(11), this);
    }
  }

  Calendar& calendar;
  int ticks = 0;
  std::vector<std::int64_t> echoes;
};

}  // namespace

BOOST_AUTO_TEST_CASE(calendar_fires_in_order_of_time_then_of_adding) {
  Spawner spawner;
  spawner.add();
  for (const Picoseconds limit : {microseconds(7), microseconds(150)}) {
    spawner.calendar.run_until(limit);
    BOOST_TEST(spawner.calendar.now().count == limit.count);
    BOOST_TEST(spawner.calendar.next_event_time().count > limit.count);
  }
  spawner.calendar.run_until(kNever);
  std::ranges::sort(spawner.due);
  BOOST_TEST(spawner.fired.size() == 50'000U);
  BOOST_TEST((spawner.fired == spawner.due));
}

// Few arrivals and many are sorted in different ways.
BOOST_AUTO_TEST_CASE(arrivals_fire_by_input_and_sequence_and_before_own_events) {
  struct Recorder {
    void fire(std::size_t id) { fired.push_back(id); }
    std::vector<std::size_t> fired;
  } recorder;
  constexpr std::size_t kInputs = 1000;
  constexpr std::size_t kStride = 10'000;
  Calendar calendar;
  for (std::size_t input = 0; input < kInputs; ++input) {
    calendar.add_input();
  }
  std::mt19937_64 random{1};
  for (const std::size_t count : {5, 24, 25, 5000}) {
    recorder.fired.clear();
    const Picoseconds time = calendar.now() + nanoseconds(10);
    calendar.at<&Recorder::fire>(time, &recorder, kInputs * kStride);
    for (std::size_t sequence = 0; sequence < count; ++sequence) {
      const std::size_t input = random() % 4 == 0 ? 7 : random() % kInputs;
      calendar.arrival_at<&Recorder::fire>(time, static_cast<InputId>(input), &recorder,
                                           input * kStride + sequence);
    }
    calendar.run_until(time);
    BOOST_TEST(recorder.fired.size() == count + 1);
    BOOST_TEST(std::ranges::is_sorted(recorder.fired));
  }
}

BOOST_AUTO_TEST_CASE(calendar_keeps_step_with_other_processes) {
  Calendar calendar;
  Neighbour neighbour("neighbour", calendar);
  neighbour.busy();
  calendar.run_until(microseconds(20));
  BOOST_REQUIRE_EQUAL(neighbour.echoes.size(), 10U);
  for (std::int64_t i = 0; i < 10; ++i) {
    BOOST_TEST(neighbour.echoes[i] == 700 * i + 3);
  }
}

}  // namespace verbena::sim
