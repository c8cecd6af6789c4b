#pragma once

#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>

#include "verbena/rtl_models/blocks/block_clock.hpp"
#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::tb {

// One seeded run of a bench. A block's core is in lockstep, and a difference or a breach that it
// reports fails the run, as does expect().
class Run {
 public:
  Run(rtl::Core& device, std::uint64_t seed) : core(device), random(seed) {}

  // From `least` to `most`, both included.
  std::uint64_t draw(std::uint64_t least, std::uint64_t most) {
    return std::uniform_int_distribution(least, most)(random);
  }
  bool chance(double share) { return std::bernoulli_distribution(share)(random); }

  static void expect(bool holds, const char* rule) {
    if (!holds) {
      throw std::runtime_error(std::string("the scoreboard expected that ") + rule);
    }
  }

  // For a bench that drives the pins itself: settles, and clocks the block while it stalls.
  void wait_until_taken() { blocks::BlockClock(core).wait_until_taken(); }

  rtl::Core& core;
  std::mt19937_64 random;
};

void bench_credit_control(Run& run);
void bench_vl_arbiter(Run& run);
void bench_mft(Run& run);
void bench_tcb_memory(Run& run);
void bench_crc32c(Run& run);
void bench_datapath(Run& run, unsigned ports);
// Runs so many cycles with every port at full load.
void load_datapath(Run& run, unsigned ports, std::uint64_t cycles);

}  // namespace verbena::tb
