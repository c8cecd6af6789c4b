// Runs the bench of a block or of the switch's data path, on our RTL or on the user's.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <ranges>

#include "bench.hpp"
#include "verbena/rtl_models/blocks/contracts.hpp"
#include "verbena/rtl_models/blocks/datapath/datapath_pins.hpp"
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
  unsigned ports = 4;
  std::uint64_t full_load_cycles = 0;
};

constexpr const char* kDatapath = "switch_datapath";

const std::map<std::string, void (*)(Run&)> kBenches{
    {"credit_control", bench_credit_control}, {"vl_arbiter", bench_vl_arbiter}, {"mft", bench_mft},
    {"tcb_memory", bench_tcb_memory},         {"crc32c", bench_crc32c},
};

class Referee final : public rtl::Supervisor {
  void block_failed(const rtl::Core& /*core*/, const std::string& what) override {
    throw std::runtime_error(what);
  }
  // Operations come in bursts: back to back within one, and with idle cycles between two.
  Picoseconds now() const override {
    constexpr std::int64_t kBurst = 7;
    return nanoseconds(operations_++ / kBurst * 32);
  }

  mutable std::int64_t operations_ = 0;
};

std::filesystem::path library_for(const Options& options, const rtl::Contract& contract) {
  const bool is_datapath = options.block == kDatapath;
  if (options.source.empty() && !is_datapath) {
    return rtl::installed_rtl_folder() / (options.block + ".so");
  }
  rtl::Recipe recipe{
      contract,
      rtl::project_of(options.source.empty() ? rtl::installed_source_folder() / "switch_datapath.f"
                                             : std::filesystem::path(options.source)),
      !options.coverage.empty(), !is_datapath};
  if (is_datapath) {
    datapath::Shape{.ports = options.ports}.set_parameters(recipe.project);
  }
  return rtl::cached_library(recipe, [] {});
}

void run_seed(const Options& options, Run& run) {
  if (options.block != kDatapath) {
    run.core.power_on();
    kBenches.at(options.block)(run);
  } else if (options.full_load_cycles > 0) {
    load_datapath(run, options.ports, options.full_load_cycles);
  } else {
    bench_datapath(run, options.ports);
  }
}

ExitStatus run_bench(const Options& options) {
  const bool is_datapath = options.block == kDatapath;
  const datapath::Contract datapath_contract(options.ports);
  const rtl::Contract& contract =
      is_datapath ? datapath_contract.get() : blocks::contract_of(options.block);
  const rtl::Library library(contract, library_for(options, contract));
  Referee referee;
  rtl::Core core(library, options.block, referee, !is_datapath);
  if (options.source.empty()) {
    core.skip_idle_cycles();
  }
  for (std::uint64_t count = 0; count < options.seeds; ++count) {
    try {
      Run run(core, options.first_seed + count);
      run_seed(options, run);
    } catch (const std::runtime_error& failure) {
      fmt::print("{} fails with seed {}, in cycle {}: {}\n", options.block,
                 options.first_seed + count, core.cycles(), failure.what());
      if (!is_datapath) {
        fmt::print("  inputs:  {}\n  outputs: {}\n", core.pin_values(false), core.pin_values(true));
      }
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
  std::vector<std::string> names{kDatapath};
  std::ranges::copy(std::views::keys(kBenches), std::back_inserter(names));
  app.add_option("BLOCK", options.block)->required()->check(CLI::IsMember(names));
  CLI::Option* source =
      app.add_option("--source", options.source, "RTL in place of ours: a file, or a .f list")
          ->check(CLI::ExistingFile);
  app.add_option("--coverage", options.coverage, "Writes line coverage there")->needs(source);
  app.add_option("--seed", options.first_seed, "The first seed")->capture_default_str();
  app.add_option("--seeds", options.seeds, "How many")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--ports", options.ports, "Of the data path")
      ->check(CLI::Range(2U, datapath::kMostPorts))
      ->capture_default_str();
  app.add_option("--full-load", options.full_load_cycles,
                 "Runs the data path at full load for so many cycles in each seed");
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
