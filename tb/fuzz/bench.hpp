#pragma once

#include <algorithm>
#include <optional>

#include "fuzz.hpp"
#include "verbena/cosim/bridge/program_io.hpp"
#include "verbena/cosim/platform/session.hpp"

namespace verbena::fuzz {

inline formats::Scenario two_hosts(const std::vector<std::string>& overrides = {}) {
  return formats::load_scenario("star:hosts=2", overrides, formats::BareTopology::kIdle);
}

inline void run_for(platform::Platform& platform, Picoseconds time) {
  platform.calendar().run_until(platform.calendar().now() + time);
  require(!platform.failure(), platform.failure() ? platform.failure()->text : "");
}

// From 1 us to half a second, so that timers fire too.
inline Picoseconds pause_of(std::uint8_t byte) {
  return microseconds(std::int64_t{1} << byte % 20);
}

// One switch and two hosts, brought up by the manager on the first.
struct Subnet {
  formats::NodeIndex host(unsigned number) const { return hosts[number % hosts.size()]; }
  Lid lid(unsigned number) const { return platform.port({host(number), kPort}).lid_with(0); }
  void run(Picoseconds time) { run_for(platform, time); }

  static constexpr PortNumber kPort{1};
  formats::Scenario scenario = two_hosts();
  std::vector<formats::NodeIndex> hosts = scenario.topology.hosts();
  platform::Session session{scenario};
  platform::Platform& platform = session.platform();
};

// A fabric costs far more than an input, so it serves several. SystemC elaborates once, so its
// kernel is reset too.
template <class Bench>
Bench& bench_for(unsigned inputs) {
  sc_core::sc_simcontext& kernel = *sc_core::sc_get_curr_simcontext();
  static std::optional<Bench> bench;
  static unsigned served = 0;
  if (served++ % inputs == 0) {
    bench.reset();
    kernel.reset();
    bench.emplace();
  }
  return *bench;
}

// A program's memory, in which addresses wrap around. The upper half of all addresses is unmapped.
struct Memory final : live::ClientMemory {
  bool read(std::uint64_t address, wire::Bytes data) override {
    std::ranges::generate(data, [&, at = address]() mutable { return bytes[at++ % kBytes]; });
    return address <= INT64_MAX;
  }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) override {
    std::ranges::for_each(data,
                          [&, at = address](auto byte) mutable { bytes[at++ % kBytes] = byte; });
    return address <= INT64_MAX;
  }

  static constexpr std::size_t kBytes = 1 << 16;
  std::array<std::uint8_t, kBytes> bytes{};
};

}  // namespace verbena::fuzz
