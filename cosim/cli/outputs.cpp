#include "verbena/cosim/cli/outputs.hpp"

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

}  // namespace

platform::RunOptions prepare_outputs(const RunArguments& arguments,
                                     const formats::Scenario& scenario) {
  platform::RunOptions options{.captures = capture_requests(scenario.topology, arguments.captures,
                                                            arguments.out.value_or(".")),
                               .warn = warn};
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
