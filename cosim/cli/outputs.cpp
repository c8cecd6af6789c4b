#include "verbena/cosim/cli/outputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/report_html.hpp"
#include "verbena/cosim/report/results_json.hpp"
#include "verbena/cosim/report/series_csv.hpp"
#include "verbena/host/text/text.hpp"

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

std::map<formats::NodeIndex, fs::path> files_for_nodes(
    const formats::Topology& topology, const formats::NodeNames& nodes, const std::string& flag,
    const std::vector<std::string>& names, const fs::path& folder, const std::string& extension) {
  FileNames<formats::NodeIndex> stems;
  for (const std::string& name : names) {
    const formats::NodeIndex node = nodes.node(name, {fmt::format("{} {}", flag, name)});
    stems.add(topology[node].name, node);
  }
  std::map<formats::NodeIndex, fs::path> files;
  for (const auto& [stem, node] : stems.by_stem()) {
    files[node] = folder / (stem + extension);
  }
  return files;
}

void request_files(const RunArguments& arguments, const formats::Scenario& scenario,
                   const fs::path& folder, platform::RunOptions& options) {
  const formats::Topology& topology = scenario.topology;
  const formats::NodeNames nodes(topology);
  FileNames<formats::PortRef> captures;
  for (const std::string& name : arguments.captures) {
    const Origin origin{"--capture " + name};
    if (text::lower_case(name) == "tap") {
      if (!scenario.offload.tap) {
        throw InputError(origin, "the scenario has no [offload.tap]");
      }
      options.tap_capture = folder / "tap.pcap";
      continue;
    }
    const formats::PortRef port = nodes.port(name, origin);
    if (!topology[port].peer) {
      throw InputError(origin, "that port has no cable");
    }
    captures.add(topology.port_name(port), port);
  }
  for (const auto& [stem, port] : captures.by_stem()) {
    options.captures.push_back({port, folder / (stem + ".pcap")});
  }
  options.rtl.waves = files_for_nodes(topology, nodes, "--wave", arguments.waves, folder, ".fst");
  options.traces = files_for_nodes(topology, nodes, "--trace", arguments.traces, folder, "");
  options.coverage =
      files_for_nodes(topology, nodes, "--coverage", arguments.coverage, folder, ".lcov");
  for (const std::string& name : arguments.consoles) {
    options.consoles.insert(nodes.node(name, {"--console " + name}));
  }
}

bool asks_for_files(const RunArguments& arguments) {
  return !arguments.captures.empty() || !arguments.waves.empty() || !arguments.traces.empty() ||
         !arguments.coverage.empty();
}

debug::GdbOptions gdb_options(const RunArguments& arguments, const formats::Scenario& scenario) {
  if (arguments.gdb_listen.size() > arguments.gdb.size()) {
    throw InputError({"--gdb-listen"}, "is given more often than --gdb");
  }
  debug::GdbOptions options;
  for (std::size_t i = 0; i < arguments.gdb.size(); ++i) {
    const std::string& name = arguments.gdb[i];
    options.cores.push_back(
        {formats::NodeNames(scenario.topology).node(name, {"--gdb " + name}),
         i < arguments.gdb_listen.size() ? std::optional(arguments.gdb_listen[i]) : std::nullopt});
  }
  if (!arguments.waves.empty()) {
    options.why_not_backwards = "the file of --wave cannot be taken back";
  }
  return options;
}

platform::RunOptions run_options(const RunArguments& arguments, const formats::Scenario& scenario) {
  const fs::path folder = arguments.out.value_or(".");
  platform::RunOptions options{
      .attach_modules = arguments.attach_modules, .cores = arguments.cores, .warn = warn};
  options.rtl.mismatch_wave = folder / "mismatch.fst";
  options.rtl.on_building = [](const std::string& file) {
    if (isatty(STDERR_FILENO) != 0) {
      fmt::print(stderr, "Verilating {}\n", file);
    }
  };
  if (asks_for_files(arguments) || !arguments.consoles.empty()) {
    request_files(arguments, scenario, folder, options);
  }
  return options;
}

// All that a run with these options may write beside its results.
std::vector<std::string> attachment_names(const platform::RunOptions& options,
                                          const formats::Scenario& scenario) {
  std::vector<std::string> names{options.rtl.mismatch_wave.filename()};
  if (scenario.manager.kind == formats::Manager::kOpenSm) {
    names.emplace_back("opensm.log");
  }
  if (options.tap_capture) {
    names.push_back(options.tap_capture->filename());
  }
  for (const platform::CaptureRequest& capture : options.captures) {
    names.push_back(capture.file.filename());
  }
  for (const auto& [node, file] : options.rtl.waves) {
    names.push_back(file.filename());
  }
  for (const auto& [node, file] : options.coverage) {
    names.push_back(file.filename());
  }
  for (const auto& [node, stem] : options.traces) {
    names.push_back(stem.filename().string() + ".trace.json");
    names.push_back(stem.filename().string() + ".profile.csv");
  }
  return names;
}

}  // namespace

Outputs::Outputs(const RunArguments& arguments, const formats::Scenario& scenario)
    : arguments_(arguments),
      scenario_(scenario),
      options_(run_options(arguments, scenario)),
      gdb_(gdb_options(arguments, scenario)) {
  if (arguments.out) {
    report::prepare_output_folder(*arguments.out);
    attachments_.emplace(*arguments.out, attachment_names(options_, scenario));
  }
}

void Outputs::take_gdb_requests_in(const fs::path& fabric_folder) {
  if (scenario_.firmware.has_riscv_cores()) {
    gdb_.fabric_folder = fabric_folder;
  }
}

platform::RunOptions Outputs::options() const {
  platform::RunOptions options = options_;
  if (!gdb_.cores.empty() || gdb_.fabric_folder) {
    options.attach_debugger = [this](platform::Platform& platform) {
      return debug::serve_gdb(platform, gdb_);
    };
  }
  return options;
}

bool Outputs::needs_finish() const {
  return arguments_.out || asks_for_files(arguments_);
}

bool tell_endings(const platform::Platform& platform) {
  std::vector<report::Finding> findings = platform.watchdog_findings();
  if (platform.failure()) {
    findings.push_back(*platform.failure());
  }
  for (const report::Finding& finding : findings) {
    fmt::print(stderr, "{}: {}\n", finding.kind, finding.text);
  }
  return platform.failure() && platform.failure()->fails_run;
}

void Outputs::save(const report::Results& results) {
  if (!arguments_.out || !attachments_) {
    return;
  }
  arguments_.before_saving();
  const fs::path folder = *arguments_.out;
  report::write_whole_files(
      {{folder / "report.html",
        [&](auto& out) { report::write_report_html(scenario_, results, out); }},
       {folder / "timeseries.csv", [&](auto& out) { report::write_series_csv(results, out); }},
       {folder / "results.json",
        [&](auto& out) { report::write_results_json(scenario_, results, out); }}});
  if (const std::optional<fs::path> aside = attachments_->remove_earlier()) {
    warn(fmt::format("files of an earlier run were moved to {}", aside->string()));
  }
}

}  // namespace verbena::cli
