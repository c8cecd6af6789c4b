#include "verbena/cosim/cli/outputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/results_json.hpp"

namespace verbena::cli {
namespace {

namespace fs = std::filesystem;

// Files named after users' nodes: safe, and each for one thing.
template <class Thing>
class FileNames {
 public:
  void add(std::string stem, Thing thing) {
    std::ranges::replace_if(
        stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
    while (stem == "mismatch" || things_.emplace(stem, thing).first->second != thing) {
      stem += '_';
    }
  }
  const std::map<std::string, Thing>& by_stem() const { return things_; }

 private:
  std::map<std::string, Thing> things_;
};

void request_files(const RunArguments& arguments, const formats::Topology& topology,
                   const fs::path& folder, platform::RunOptions& options) {
  const formats::NodeNames nodes(topology);
  FileNames<formats::PortRef> captures;
  for (const std::string& name : arguments.captures) {
    const Origin origin{"--capture " + name};
    const formats::PortRef port = nodes.port(name, origin);
    if (!topology[port].peer) {
      throw InputError(origin, "that port has no cable");
    }
    captures.add(topology.port_name(port), port);
  }
  for (const auto& [stem, port] : captures.by_stem()) {
    options.captures.push_back({port, folder / (stem + ".pcap")});
  }
  FileNames<formats::NodeIndex> waves;
  for (const std::string& name : arguments.waves) {
    const formats::NodeIndex node = nodes.node(name, {"--wave " + name});
    waves.add(topology[node].name, node);
  }
  for (const auto& [stem, node] : waves.by_stem()) {
    options.rtl.waves[node] = folder / (stem + ".fst");
  }
}

}  // namespace

platform::RunOptions prepare_outputs(const RunArguments& arguments,
                                     const formats::Scenario& scenario) {
  const fs::path folder = arguments.out.value_or(".");
  platform::RunOptions options{.warn = warn};
  options.rtl.mismatch_wave = folder / "mismatch.fst";
  options.rtl.on_building = [](const std::string& file) {
    if (isatty(STDERR_FILENO) != 0) {
      fmt::print(stderr, "Verilating {}\n", file);
    }
  };
  if (!arguments.captures.empty() || !arguments.waves.empty()) {
    request_files(arguments, scenario.topology, folder, options);
  }
  if (arguments.out) {
    report::prepare_output_folder(*arguments.out);
  }
  return options;
}

void save_results(const RunArguments& arguments, const formats::Scenario& scenario,
                  const report::Results& results) {
  if (arguments.out) {
    report::write_whole_file(fs::path(*arguments.out) / "results.json", [&](std::ostream& out) {
      report::write_results_json(scenario, results, out);
    });
  }
}

}  // namespace verbena::cli
