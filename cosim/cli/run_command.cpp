#include <algorithm>
#include <cctype>
#include <map>

#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/cli/progress_bar.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/run.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/results_json.hpp"
#include "verbena/cosim/report/summary.hpp"

namespace verbena::cli {
namespace {

namespace fs = std::filesystem;

std::vector<platform::CaptureRequest> capture_requests(const formats::Topology& topology,
                                                       const std::vector<std::string>& names,
                                                       const fs::path& folder) {
  std::vector<platform::CaptureRequest> requests;
  if (names.empty()) {
    return requests;
  }
  const formats::NodeNames nodes(topology);
  std::map<std::string, formats::PortRef> files;
  for (const std::string& name : names) {
    const Origin origin{"--capture " + name};
    const formats::PortRef port = nodes.port(name, origin);
    if (!topology[port].peer) {
      throw InputError(origin, "that port has no cable");
    }
    std::string stem = topology.port_name(port);
    std::ranges::replace_if(
        stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, '-');
    while (files.emplace(stem, port).first->second != port) {
      stem += '_';
    }
  }
  for (const auto& [stem, port] : files) {
    requests.push_back({port, folder / (stem + ".pcap")});
  }
  return requests;
}

report::Results run_with_progress(const formats::Scenario& scenario, platform::RunOptions options) {
  ProgressBar bar;
  options.progress = [&bar](double share_done) { bar.show(share_done); };
  return platform::run(scenario, options);
}

}  // namespace

ExitStatus run(const RunArguments& arguments) {
  const formats::Scenario scenario = load_input(arguments, formats::BareTopology::kUniformTraffic);
  const fs::path folder = arguments.out.value_or(".");
  auto captures = capture_requests(scenario.topology, arguments.captures, folder);
  if (arguments.out) {
    report::prepare_output_folder(folder);
  }

  const report::Results results = run_with_progress(scenario, {.captures = captures, .warn = warn});
  fmt::print("{}", report::summarise(scenario, results));
  if (arguments.out) {
    report::write_whole_file(folder / "results.json", [&](std::ostream& out) {
      report::write_results_json(scenario, results, out);
    });
  }
  for (const platform::CaptureRequest& capture : captures) {
    fmt::print("Capture  {}\n", capture.file.string());
  }
  return results.failed() ? ExitStatus::kFailure : ExitStatus::kSuccess;
}

}  // namespace verbena::cli
