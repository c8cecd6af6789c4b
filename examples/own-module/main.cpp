// Runs a scenario with two adapters of our own on its switches. One streams to the other.

#include <fmt/core.h>

#include <cstdlib>
#include <optional>

#include "my_adapter.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/session.hpp"
#include "verbena/cosim/report/summary.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace {

using namespace verbena;

void warn(const std::string& text) {
  fmt::print(stderr, "warning: {}\n", text);
}

bool simulate(const formats::Scenario& scenario, BitRate drain_rate) {
  sc_core::sc_clock clock("clock", sim::to_sc_time(MyAdapter::kPeriod));
  std::optional<MyAdapter> source;
  std::optional<MyAdapter> sink;
  const auto attach = [&](platform::Platform& platform) {
    const formats::NodeNames names(scenario.topology);
    source.emplace("source", platform.packets(), Guid{0xA0}, drain_rate).clock(clock);
    sink.emplace("sink", platform.packets(), Guid{0xB0}, drain_rate).clock(clock);
    platform.attach(names.port("A:2", {scenario.input}), source->link);
    platform.attach(names.port("B:2", {scenario.input}), sink->link);
  };
  // This boots the chips and brings the subnet up, our adapters included.
  platform::Session session(scenario, {.attach_modules = attach, .warn = warn});

  if (sink->lid() == kNoLid) {
    throw std::runtime_error("the built-in subnet manager has not reached B:2");
  }
  source->stream_to(sink->lid());
  const Picoseconds end = session.start_traffic(scenario.run.duration);
  session.run_until(end - scenario.run.duration);
  const std::uint64_t in_warmup = sink->counters().received;
  session.run_until(end);

  const report::Results results = session.finish();
  const auto [received, lost, wrong, overruns] = sink->counters();
  const auto bits = static_cast<double>((received - in_warmup) * MyAdapter::kPayloadBytes * 8);
  fmt::print("{}\nLID {} to LID {}: {:.1f} Gb/s, {} lost, {} wrong, {} without credits\n",
             report::summarise(scenario, results), raw(source->lid()), raw(sink->lid()),
             bits / scenario.run.duration.in_nanoseconds(), lost, wrong, overruns);
  return !results.failed() && received > 0 && wrong + overruns == 0;
}

}  // namespace

int sc_main(int argc, char** argv) {
  const BitRate drain_rate{argc == 3 ? std::strtod(argv[2], nullptr) : 0};
  if (!(drain_rate.gigabits_per_second >= 0.001)) {
    fmt::print(stderr, "usage: own-module SCENARIO GIGABITS_THAT_THE_SINK_DRAINS\n");
    return 2;
  }
  try {
    const auto scenario = formats::load_scenario(argv[1], {}, formats::BareTopology::kIdle);
    return simulate(scenario, drain_rate) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
