#pragma once

#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>

#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::tb {

// One seeded run of a block's bench. The core is in lockstep, and a difference or a breach that it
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

  rtl::Core& core;
  std::mt19937_64 random;
};

void bench_credit_control(Run& run);
void bench_vl_arbiter(Run& run);
void bench_mft(Run& run);
void bench_tcb_memory(Run& run);
void bench_crc32c(Run& run);

}  // namespace verbena::tb
