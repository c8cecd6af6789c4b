#include <iostream>

#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/formats/topology_writer.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/results_json.hpp"
#include "verbena/cosim/report/summary.hpp"

namespace verbena::cli {

ExitStatus topo(const TopoArguments& arguments) {
  const formats::Topology topology = load_input(arguments, formats::BareTopology::kIdle).topology;
  const auto write = [&topology](std::ostream& out) { formats::write_topology(topology, out); };
  if (arguments.write == "-") {
    write(std::cout);
    return ExitStatus::kSuccess;
  }
  if (arguments.write) {
    report::write_whole_file(*arguments.write, write);
  }
  if (arguments.json) {
    report::write_fabric_json(topology, std::cout);
  } else {
    std::cout << report::summarise(topology);
  }
  return ExitStatus::kSuccess;
}

}  // namespace verbena::cli
