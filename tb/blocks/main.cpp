// Runs a block's bench, on our RTL or on the user's.

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "bench.hpp"
#include "verbena/rtl_models/blocks/contracts.hpp"
#include "verbena/rtl_models/rtl/verilate.hpp"

namespace verbena::tb {
namespace {

enum ExitStatus : std::uint8_t { kPassed, kFailed, kBadInput };

struct Options {
  std::string block;
  std::string source;
  std::string coverage;
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 20;
};

const std::map<std::string, void (*)(Run&)> kBenches{
    {"credit_control", bench_credit_control}, {"vl_arbiter", bench_vl_arbiter}, {"mft", bench_mft},
    {"tcb_memory", bench_tcb_memory},         {"crc32c", bench_crc32c},
};

class Referee final : public rtl::Supervisor {
  void block_failed(const rtl::Core& /*core*/, const std::string& what) override {
    throw std::runtime_error(what);
  }
};

ExitStatus run_bench(const Options& options) {
  const rtl::Contract& contract = blocks::contract_of(options.block);
  const rtl::Library library(
      contract,
      options.source.empty()
          ? rtl::installed_rtl_folder() / (options.block + ".so")
          : rtl::cached_library({contract, options.source, !options.coverage.empty()}, [] {}));
  Referee referee;
  rtl::Core core(library, options.block, referee, true);
  for (std::uint64_t count = 0; count < options.seeds; ++count) {
    try {
      Run run(core, options.first_seed + count);
      core.power_on();
      kBenches.at(options.block)(run);
    } catch (const std::runtime_error& failure) {
      fmt::print("{} fails with seed {}, in cycle {}: {}\n  inputs:  {}\n  outputs: {}\n",
                 options.block, options.first_seed + count, core.cycles(), failure.what(),
                 core.pin_values(false), core.pin_values(true));
      return kFailed;
    }
  }
  if (!options.coverage.empty()) {
    rtl::save_coverage(options.coverage);
  }
  fmt::print("{} passes {} seeds, in {} cycles\n", options.block, options.seeds, core.cycles());
  return kPassed;
}

ExitStatus run(int argc, char** argv) {
  Options options;
  CLI::App app("Runs a block's constrained-random bench.", "verbena-tb");
  app.add_option("BLOCK", options.block)->required()->check(CLI::IsMember(kBenches));
  CLI::Option* source =
      app.add_option("--source", options.source, "RTL in place of ours")->check(CLI::ExistingFile);
  app.add_option("--coverage", options.coverage, "Writes line coverage there")->needs(source);
  app.add_option("--seed", options.first_seed, "The first seed")->capture_default_str();
  app.add_option("--seeds", options.seeds, "How many")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kPassed : kBadInput;
  }
  return run_bench(options);
}

}  // namespace
}  // namespace verbena::tb

int main(int argc, char** argv) {
  try {
    return verbena::tb::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "verbena-tb: " << error.what() << '\n';
    return verbena::tb::kBadInput;
  }
}
